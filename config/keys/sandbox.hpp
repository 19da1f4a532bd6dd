#pragma once

// The keys of `sandbox`.

#include "config/key_table.hpp"
#include "flows/step.hpp"

namespace troupe::core::config {

// sandbox.cpp defines these readers and safeguards.
void read_packages(const key_source& from, const key& wanted,
                   sandbox_settings& into);
void read_offered_tools(const key_source& from, const key& wanted,
                        sandbox_settings& into);
void read_network(const key_source& from, const key& wanted,
                  sandbox_settings& into);
void read_setup_network(const key_source& from, const key& wanted,
                        sandbox_settings& into);
bool limits_the_setup(const key&, const sandbox_settings& settings);
bool asks_for_approval(const key&, const sandbox_settings& settings);
bool cuts_the_network(const key&, const sandbox_settings& settings);
bool narrows_the_tools(const key&, const sandbox_settings& settings);

namespace keys_of {

/// The `sandbox` mapping. The public struct is `provider`.
template <class Given = void>
inline constexpr auto sandbox = make_table<sandbox_settings, Given>({
    {key{"image", types::trimmed_text,
         "The image of a container, a pod or a hosted sandbox. For the first "
         "two, python:3.12-slim by default."}
         .opt_in(),
     member<&sandbox_settings::image>, TROUPE_FIELD(image)},
    {key{"cpu", types::number(0.01, 4096), "A cap on CPUs."}.opt_in(),
     member<&sandbox_settings::cpu>, TROUPE_FIELD(cpu)},
    {key{"memory_mb", types::whole_number(6), "A cap on memory, in MiB."}
         .opt_in(),
     member<&sandbox_settings::memory_mb>, TROUPE_FIELD(memory_mb)},
    {key{"env", types::shape("@env"),
         "Variables for commands. ${NAME} reads one of the host's."},
     member<&sandbox_settings::env>, TROUPE_FIELD(env)},
    {key{"timeout", types::seconds, "Seconds for one command, from its launch."}
         .by_default("120"),
     member<&sandbox_settings::timeout>, TROUPE_FIELD(timeout)},
    {key{"ttl", types::long_seconds,
         "Seconds without a heartbeat, after which the sandbox ends itself."}
         .by_default("3600"),
     member<&sandbox_settings::ttl>, TROUPE_FIELD(ttl)},
    {key{"concurrency", types::count, "Commands running at once."}.by_default(
         "64"),
     member<&sandbox_settings::concurrency>, TROUPE_FIELD(concurrency)},
    {key{"pull", types::flag,
         "Whether a missing image is pulled. By default it is."}
         .opt_in(),
     member<&sandbox_settings::pull>, TROUPE_FIELD(pull)},
    {key{"host", types::trimmed_text, "For ssh: the machine."}.opt_in(),
     member<&sandbox_settings::host>, TROUPE_FIELD(host)},
    {key{"ssh_config", types::host_file, "For ssh: another config file."}
         .opt_in(),
     member<&sandbox_settings::ssh_config>, TROUPE_FIELD(ssh_config)},
    {key{"workdir", types::text,
         "The workspace. In a container or a pod it is a folder of the image, "
         "with its files. On ssh it is kept."}
         .opt_in(),
     member<&sandbox_settings::workdir>, TROUPE_FIELD(workdir)},
    {key{"address", types::trimmed_text, "For remote: the server's HOST:PORT."}
         .opt_in(),
     member<&sandbox_settings::address>, TROUPE_FIELD(address)},
    {key{"certificates", types::host_folder,
         "For remote: a folder that troupe certs made."}
         .opt_in(),
     member<&sandbox_settings::certificates>, TROUPE_FIELD(certificates)},
    {key{"context", types::trimmed_text,
         "For kubernetes: the context. By default kubectl's own."}
         .opt_in(),
     member<&sandbox_settings::pod, &pod_settings::context>,
     TROUPE_FIELD(context)},
    {key{"namespace", types::trimmed_text,
         "For kubernetes: the namespace. By default kubectl's own."}
         .opt_in(),
     member<&sandbox_settings::pod, &pod_settings::space>,
     TROUPE_FIELD(pod_namespace)},
    {key{"runtime_class", types::trimmed_text,
         "For kubernetes: the pod's runtime class, such as gvisor."}
         .opt_in(),
     by_name<std::string>, TROUPE_FIELD(runtime_class)},
    {key{"node_selector", types::pairs,
         "For kubernetes: labels that the node must have."}
         .opt_in(),
     by_name<text_pairs>, TROUPE_FIELD(node_selector)},
    {key{"resources", types::pairs,
         "For kubernetes: amounts of other resources, such as "
         "nvidia.com/gpu."}
         .opt_in(),
     by_name<text_pairs>, TROUPE_FIELD(resources)},
    {key{"deadline", types::long_seconds,
         "For kubernetes: seconds after which the cluster ends the pod."}
         .by_default("86400")
         .opt_in(),
     by_name<std::chrono::milliseconds>, TROUPE_FIELD(deadline)},
    {key{"schedule_timeout", types::long_seconds,
         "For kubernetes: seconds to wait for a node."}
         .by_default("120")
         .opt_in(),
     by_name<std::chrono::milliseconds>, TROUPE_FIELD(schedule_timeout)},
    {key{"seed_from", types::host_folder,
         "A folder of the host to copy in, less what git would ignore."},
     member<&sandbox_settings::seed_from>, TROUPE_FIELD(seed_from)},
    {key{"project", types::host_folder,
         "A folder of the host that the bridge tools can read. On inplace it "
         "is the workspace."},
     member<&sandbox_settings::project>, TROUPE_FIELD(project)},
    {key{"files", types::pairs,
         "Files to write before the first call: a mapping of path to text."},
     member<&sandbox_settings::files>, TROUPE_FIELD(files)},
    {key{"setup", types::texts,
         "Commands to run before the first call. A failure ends the run."},
     member<&sandbox_settings::setup>, TROUPE_FIELD(setup)},
    {key{"collect", types::texts,
         "Patterns of files to copy to artifacts/ at the end."},
     member<&sandbox_settings::collect>, TROUPE_FIELD(collect)},
    {key{"packages", types::shape("@packages"),
         "Packages to install before the first call."},
     read_by(read_packages), TROUPE_FIELD(packages)},
    {key{"approval", types::one_of("auto prompt"),
         "prompt has a model's commands and writes wait for a yes. By "
         "default auto, except in place."},
     member<&sandbox_settings::needs_approval>.safeguard(asks_for_approval),
     TROUPE_FIELD(approval)},
    {key{"command_policy", types::one_of("open workdir"),
         "workdir refuses a command that names a path outside the workspace. "
         "By default open, except on subprocess."},
     member<&sandbox_settings::guards_paths>, TROUPE_FIELD(command_policy)},
    {key{"mode", types::one_of("sandbox local_dev off"),
         "sandbox withholds tools that touch the host, local_dev offers all, "
         "and off no workspace tools."},
     member<&sandbox_settings::mode>, TROUPE_FIELD(mode)},
    {key{"network", types::shape("@network"),
         "Whether commands reach the network, or the only hosts that they "
         "reach. "
         "By default they do, except on sandlock."}
         .opt_in("remove it, or run on {0} or {1}"),
     read_by(read_network).safeguard(cuts_the_network), TROUPE_FIELD(network)},
    {key{"tools", types::shape("@workspace_tools"),
         "The workspace tools that agents are offered. By default all."},
     read_by(read_offered_tools).safeguard(narrows_the_tools),
     TROUPE_FIELD(tools)},
    {key{"shell", types::trimmed_text,
         "The shell that runs commands, with any options, such as bash. By "
         "default /bin/sh."},
     by_name<std::string>, TROUPE_FIELD(shell)},
    {key{"instructions", types::trimmed_text,
         "A file of the workspace, such as AGENTS.md, to add to the system "
         "prompt of each agent that works there."},
     by_name<std::string>, TROUPE_FIELD(instructions)},
    {key{"user",
         {.schema = "@user", .is_trimmed = true},
         "In a container or a pod: who runs commands, as USER or USER:GROUP."}
         .opt_in(),
     member<&sandbox_settings::user>, TROUPE_FIELD(user)},
    {key{"start", types::texts,
         "Commands that start services. They run after setup, in every "
         "sandbox and branch."},
     member<&sandbox_settings::start>, TROUPE_FIELD(start)},
    {key{"fork", types::one_of("auto overlay copy"),
         "How a branch gets its workspace. auto takes an overlay only where "
         "that behaves as a copy does."}
         .by_default(R"("auto")"),
     member<&sandbox_settings::fork>, TROUPE_FIELD(fork)},
    {key{"cache", types::flag,
         "Keep what packages and setup made, for later runs."}
         .by_default("false")
         .opt_in(),
     member<&sandbox_settings::cache>, TROUPE_FIELD(cache)},
    {key{"cache_key", types::texts,
         "Patterns of the seeded files on which setup depends. By default "
         "all."}
         .opt_in(),
     member<&sandbox_settings::cache_key>, TROUPE_FIELD(cache_key)},
    {key{"secrets", types::shape("@env"),
         "Variables for commands, as NAME: ${HOST_NAME}. Their values are "
         "masked in all that is stored or sent to a model."},
     member<&sandbox_settings::secrets>, TROUPE_FIELD(secrets)},
    {key{"setup_network", types::shape("@network"),
         "Stands in for network while packages and setup run."}
         .opt_in("remove it, or run on {0} or {1}"),
     read_by(read_setup_network).safeguard(limits_the_setup),
     TROUPE_FIELD(setup_network)},
    {key{"server_name", types::trimmed_text,
         "For remote: the name or address that the server's certificate must "
         "have."}
         .opt_in(),
     by_name<std::string>, TROUPE_FIELD(server_name)},
});

/// The `packages` mapping of `sandbox`. The public struct is `packages`.
template <class Given = void>
inline constexpr auto packages = make_table<sandbox_settings, Given>({
    {key{"apt", types::texts, "Debian packages. Containers only."}.opt_in(
         "apt would change the machine itself: remove it, or run on {0}"),
     member<&sandbox_settings::apt>, TROUPE_FIELD(apt)},
    {key{"pip", types::texts, "Python packages."},
     member<&sandbox_settings::pip>, TROUPE_FIELD(pip)},
    {key{"npm", types::texts, "Node.js packages."},
     member<&sandbox_settings::npm>, TROUPE_FIELD(npm)},
});

} // namespace keys_of
} // namespace troupe::core::config
