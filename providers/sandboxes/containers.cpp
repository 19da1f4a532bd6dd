// The launch plan for Docker and Podman. It uses the user's own command, so
// that the user's contexts and credentials apply.

#include <fmt/format.h>

#include "messages/text/shell_text.hpp"
#include "messages/text/text.hpp"
#include "providers/guest/overlay.hpp"
#include "providers/sandboxes/image_store.hpp"
#include "providers/sandboxes/traits.hpp"
#include "providers/workspace/branch_folders.hpp"
#include "providers/workspace/overlay_layer.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

constexpr const char* guest_in_container = "/.troupe-guest";

/// `--mount` takes a CSV record, so a comma or a quote in a path needs quoting.
std::string mount_field(std::string_view name, std::string_view content) {
  std::string quoted;
  for (const char next : content)
    quoted.append(next == '"' ? 2 : 1, next);
  return fmt::format("\"{}={}\"", name, quoted);
}

std::string mount_of(const fs::path& source, std::string_view target) {
  return fmt::format("--mount=type=bind,{},{}",
                     mount_field("source", source.native()),
                     mount_field("target", target));
}

/// Mounts a file or a folder that troupe made for this sandbox alone, which may
/// therefore be given the container's SELinux label. Docker's `--mount` cannot
/// do that, and its `--volume` cannot name a path with a colon.
std::string own_mount_of(const container_engine& engine, const fs::path& source,
                         std::string_view target, bool is_read_only) {
  if (engine.uses_selinux && engine.name == "docker" &&
      source.native().find(':') == std::string::npos)
    return fmt::format("--volume={}:{}:Z{}", source.native(), target,
                       is_read_only ? ",ro" : "");
  return mount_of(source, target) + (is_read_only ? ",readonly" : "") +
         (engine.uses_selinux && engine.name == "podman" ? ",relabel=private"
                                                         : "");
}

/// The line in which the CLI says what went wrong, amid progress and advice.
std::string_view error_line_in(std::string_view printed) {
  std::string_view last;
  for (const auto line : nonblank_lines(printed))
    if (line.starts_with("docker: ") || line.starts_with("Error"))
      last = line.substr(line.find(':') + 1);
  return trim(last);
}

bool is_pull_progress(std::string_view line) {
  return line.find(": Pull") != std::string_view::npos ||
         line.ends_with(": Download complete") ||
         line.starts_with("Trying to pull") || line.starts_with("Copying blob");
}

std::string explain(const std::string& engine, const std::string& image,
                    bool may_pull, std::string_view printed) {
  if (auto sentence = explain_engine(engine, printed); !sentence.empty())
    return sentence;
  const auto text = lowercase(printed);
  const auto says = [&](std::string_view words) {
    return text.find(words) != std::string::npos;
  };
  const auto* name = engine == "docker" ? "Docker" : "Podman";
  if (says("bind source path does not exist"))
    return "the engine cannot see this machine's files: set "
           "TROUPE_REMOTE_ENGINE=on";
  if (!may_pull && tells_of_a_missing_image(printed))
    return fmt::format(
        "the image '{}' is not on this machine, and 'pull' is false: pull it "
        "first, or choose another with --image",
        image);
  if (says("invalid reference format") || says("short-name") ||
      (says("unable to find image") && !says("downloaded newer image")) ||
      (says("trying to pull") && !says("writing manifest")))
    return fmt::format(
        "the image '{}' is not on this machine and could not be pulled: check "
        "its name, or choose another with --image ({} said: {})",
        image, name, error_line_in(printed));
  if (const auto error_line = error_line_in(printed); !error_line.empty())
    return fmt::format("{} could not start '{}': {}", name, image, error_line);
  return {};
}

std::vector<std::string> options_for(const sandbox_spec& spec) {
  const auto& settings = spec.settings;
  // The guest is the container's first process: when its input closes the
  // container ends, and `--rm` removes it.
  std::vector<std::string> options{
      "--interactive",     "--rm",
      "--log-driver=none", // A log would store every reply on disk.
      "--no-healthcheck",  "--user=0:0",
  };
  options.push_back("--workdir=" + workspace_in_image(settings));
  options.push_back("--name=" + spec.name);
  options.push_back("--label=troupe.sandbox=" + spec.name);
  options.push_back(fmt::format("--entrypoint={}", guest_in_container));
  if (settings.network == false)
    options.emplace_back("--network=none");
  if (settings.pull == false)
    options.emplace_back("--pull=never");
  if (settings.cpu)
    options.push_back(fmt::format("--cpus={:.3f}", *settings.cpu));
  if (settings.memory_mb)
    for (const char* option : {"--memory", "--memory-swap"})
      options.push_back(fmt::format("{}={}m", option, *settings.memory_mb));
  return options;
}

/// A container's command line, and the shell that must wrap it, if any.
struct container_launch {
  std::vector<std::string> start;
  std::vector<std::string> options;
  std::vector<std::string> guest_words{"serve"};
  std::vector<std::string> remove;
};

/// A remote engine's volume starts with the image's files, and one with no name
/// goes when its container does.
void send_to_remote_engine(const std::string& engine, const sandbox_spec& spec,
                           container_launch& launch) {
  launch.options.push_back(fmt::format(
      "--mount=type=volume,{}{}",
      mount_field("target", workspace_in_image(spec.settings)),
      engine == "docker" ? ",volume-label=troupe.run=" + spec.run : ""));
  launch.start = {
      "/bin/sh", "-c",
      fmt::format("{0} create \"$@\" >/dev/null </dev/null && {0} cp {1} "
                  "{2}:{3} >&2 </dev/null "
                  "|| exit 125; exec {0} start --attach --interactive {2}",
                  engine, shell_quoted((spec.folder / "guest").native()),
                  spec.name, guest_in_container),
      "sh"};
}

/// The engine mounts the overlay, as a volume, so its client needs no
/// privilege.
void mount_overlay_volume(const std::string& engine, const sandbox_spec& spec,
                          const overlay_request& overlay,
                          container_launch& launch) {
  const auto target = workspace_in_image(spec.settings);
  const auto options = workspace_mount_options(overlay, spec.folder);
  if (engine == "docker") {
    launch.options.push_back(fmt::format(
        "--mount=type=volume,{},volume-nocopy,volume-label=troupe.run={},"
        "volume-opt=type=overlay,volume-opt=device=overlay,{}",
        mount_field("target", target), spec.run,
        mount_field("volume-opt", "o=" + options)));
  } else {
    // Podman takes such options only for a volume that has a name.
    launch.options.push_back(
        fmt::format("--volume={}:{}:nocopy", spec.name, target));
    launch.start = {"/bin/sh",
                    "-c",
                    R"sh(name=$1 options=$2; shift 2
podman volume create --opt type=overlay --opt device=overlay --opt "o=$options" "$name" >/dev/null </dev/null || exit 125
podman run "$@" && podman volume rm "$name" >/dev/null </dev/null)sh",
                    "sh",
                    spec.name,
                    options};
    launch.remove = {
        "/bin/sh", "-c",
        R"sh(podman rm --force --volumes "$1" && podman volume rm --force "$1")sh",
        "sh", spec.name};
  }
  launch.guest_words.emplace_back("overlay");
  if (overlay.method == fork_method::overlay)
    launch.guest_words.emplace_back("redirects");
  if (::geteuid() == 0)
    return;
  // Each folder is a mount of its own, so that no command can replace it.
  const fs::path layer{guest::layer_in_container};
  launch.options.insert(
      launch.options.end(),
      {mount_of(base_of(overlay.snapshot), (layer / "base").native()) +
           ",readonly",
       mount_of(upper_of(spec.folder), (layer / "upper").native()),
       mount_of(work_of(spec.folder), (layer / "work").native())});
  launch.guest_words.emplace_back("settle");
}

provider_traits container_traits(const char* name, const char* place) {
  return {.name = name,
          .place = place,
          .protection =
              "Commands see only the image and the workspace. They run as the "
              "container's root, unless it has a user, and share its engine's "
              "kernel.",
          .keys = image_keys_and({"network", "setup_network", "workdir", "user",
                                  "cache", "cache_key"}),
          .abilities = {ability::runs_agent_loops, ability::forks_by_overlay,
                        ability::lists_hosts}};
}

} // namespace

std::string explain_engine(const std::string& engine,
                           std::string_view printed) {
  const auto text = lowercase(printed);
  const auto says = [&](std::string_view words) {
    return text.find(words) != std::string::npos;
  };
  const auto* name = engine == "docker" ? "Docker" : "Podman";
  if (says("cannot run " + engine) || says(engine + ": not found"))
    return fmt::format(
        "the {} command is not on PATH: install {}, or use --run-on local",
        engine, name);
  if (says("permission denied while trying to connect"))
    return "this user may not use Docker: join the 'docker' group, or use "
           "--run-on local";
  if (engine == "podman" && says("connect: permission denied"))
    return "this user may not use Podman's socket: get access to it, or unset "
           "CONTAINER_HOST";
  if (says("cannot connect to") ||
      says("failed to connect to the docker api") ||
      says("error during connect"))
    return fmt::format(
        "{} is not running: start it, check {}, or use --run-on local", name,
        engine == "docker" ? "DOCKER_HOST" : "CONTAINER_HOST");
  return {};
}

bool tells_of_a_missing_image(std::string_view printed) {
  const auto text = lowercase(printed);
  return text.find("no such image") != text.npos ||
         text.find("image not known") != text.npos;
}

launch_plan plan_container(const container_engine& found,
                           const sandbox_spec& spec, const environment& host,
                           const std::shared_ptr<examined_images>& examined) {
  const auto& engine = found.name;
  const auto image = spec.settings.image.value_or(std::string{default_image});
  const auto workspace = spec.folder / "workspace";
  const auto guest = spec.folder / "guest";
  const auto link = spec.folder / "link";
  container_launch launch{
      .start = {engine, "run"},
      .options = options_for(spec),
      .remove = {engine, "rm", "--force", "--volumes", spec.name}};
  // An engine that is shutting down may remove a container, but not its volume.
  // That may be a branch's, whose own launch had ended well.
  if (engine == "docker" && (found.is_remote || spec.overlay || spec.may_fork))
    launch.remove = {
        "/bin/sh", "-c",      R"sh(docker rm --force --volumes "$1" &&
left=$(docker volume ls --quiet --filter dangling=true --filter "label=troupe.run=$2") &&
{ [ -z "$left" ] || docker volume rm --force $left; })sh",
        "sh",      spec.name, spec.run};
  if (found.is_remote)
    send_to_remote_engine(engine, spec, launch);
  else if (spec.overlay)
    mount_overlay_volume(engine, spec, *spec.overlay, launch);
  else if (!spec.only_reads_the_image)
    launch.options.push_back(own_mount_of(
        found, workspace, workspace_in_image(spec.settings), false));
  if (!found.is_remote)
    launch.options.insert(launch.options.end(),
                          {own_mount_of(found, guest, guest_in_container, true),
                           own_mount_of(found, link, wire::link_folder, true)});
  if (!spec.settings.user.empty() && !spec.only_reads_the_image)
    launch.guest_words.push_back("user=" + spec.settings.user);
  auto start = std::move(launch.start);
  start.insert(start.end(), launch.options.begin(), launch.options.end());
  start.insert(start.end(), {"--", image});
  start.insert(start.end(), launch.guest_words.begin(),
               launch.guest_words.end());

  std::function<std::string()> find_warning;
  if (image != default_image && !found.is_remote && spec.examines_the_image &&
      spec.settings.workdir.empty())
    find_warning = [=, &host] {
      const auto examine = [&] {
        return image_store{found, host}.covers_a_folder(spec, image);
      };
      return examined->has_a_workspace(found.name + " " + image,
                                       std::chrono::steady_clock::now(),
                                       examine)
                 ? warning_of_covered_files(image)
                 : "";
    };
  return {
      .description = fmt::format("{}, image {}", engine, image),
      .watchdog_config = {.start = std::move(start),
                          .remove = std::move(launch.remove)},
      .environment = host.all(),
      .engine_variables = found.variables,
      .new_workspace = spec.overlay ? std::nullopt : std::optional{workspace},
      .guest_copy = guest,
      .proxy_host =
          spec.settings.network == false && spec.settings.needs_a_proxy()
              ? std::optional{host}
              : std::nullopt,
      .link_folder = found.is_remote ? std::nullopt : std::optional{link},
      .is_progress = is_pull_progress,
      .explain =
          [engine, image,
           may_pull = spec.settings.pull != false](auto printed) {
            return explain(engine, image, may_pull, printed);
          },
      .find_warning = std::move(find_warning),
  };
}

provider_traits docker_traits() {
  return container_traits("docker", "a Docker container");
}

provider_traits podman_traits() {
  return container_traits("podman", "a Podman container");
}

provider_traits any_container_traits() {
  auto traits =
      container_traits("container", "a container of Docker, or else of Podman");
  traits.stands_for_others = true;
  return traits;
}

} // namespace troupe::core
