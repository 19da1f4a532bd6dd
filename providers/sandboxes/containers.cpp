// Docker and Podman, through the user's own command, so that its contexts and
// credentials apply.

#include <fmt/format.h>

#include "messages/values/text.hpp"
#include "messages/values/value.hpp"
#include "providers/sandboxes/launch.hpp"
#include "providers/store/host_files.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

constexpr const char* guest_in_container = "/.troupe-guest";

/// `--mount` takes a CSV record, so a comma or a quote in a path needs quoting.
std::string mount_of(const fs::path& source, std::string_view target) {
  std::string quoted;
  for (const char next : source.string())
    quoted.append(next == '"' ? 2 : 1, next);
  return fmt::format("--mount=type=bind,\"source={}\",target={}", quoted,
                     target);
}

/// The line in which the CLI says what went wrong, amid progress and advice.
std::string_view complaint_in(std::string_view printed) {
  std::string_view last;
  for (const auto line : nonblank_lines(printed))
    if (line.starts_with("docker: ") || line.starts_with("Error"))
      last = line.substr(line.find(':') + 1);
  return trim(last);
}

bool tells_of_a_pull(std::string_view line) {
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
        image, name, complaint_in(printed));
  if (const auto complaint = complaint_in(printed); !complaint.empty())
    return fmt::format("{} could not start '{}': {}", name, image, complaint);
  return {};
}

value json_file(const fs::path& path) {
  return parse_json(read_text(path, 1U << 20U).value_or("")).value_or(value{});
}

fs::path docker_settings(const environment& host) {
  const fs::path named = host.first_of({"DOCKER_CONFIG"});
  return named.empty() ? fs::path{host.first_of({"HOME"})} / ".docker" : named;
}

std::string docker_context(const environment& host) {
  auto context = host.first_of({"DOCKER_CONTEXT"});
  if (context.empty())
    context = text_field(json_file(docker_settings(host) / "config.json"),
                         "currentContext");
  return context.empty() ? "default" : context;
}

/// A removal sent to another engine would succeed, and remove nothing.
environment::variables engine_variables(const std::string& engine,
                                        const environment& host) {
  environment::variables found;
  for (const char* name :
       {"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_CERT_PATH",
        "DOCKER_TLS", "DOCKER_TLS_VERIFY", "CONTAINER_HOST",
        "CONTAINER_CONNECTION", "CONTAINER_SSHKEY", "CONTAINERS_CONF",
        "CONTAINERS_STORAGE_CONF"})
    found[name] = host.first_of({name});
  if (engine == "docker" && found["DOCKER_HOST"].empty())
    found["DOCKER_CONTEXT"] = docker_context(host);
  return found;
}

/// Where the `docker` command will connect. Empty for its default socket.
std::string docker_address(const environment& host) {
  if (auto address = host.first_of({"DOCKER_HOST"}); !address.empty())
    return address;
  const auto settings = docker_settings(host);
  const auto context = docker_context(host);
  std::error_code ignored;
  for (const auto& known :
       fs::directory_iterator{settings / "contexts/meta", ignored})
    if (const auto meta = json_file(known.path() / "meta.json");
        text_field(meta, "Name") == context)
      return std::string{
          text_field(field(field(meta, "Endpoints"), "docker"), "Host")};
  return {};
}

std::vector<std::string> options_for(const sandbox_spec& spec) {
  const auto& settings = spec.settings;
  // The guest is the container's first process: when its input closes the
  // container ends, and `--rm` removes it.
  std::vector<std::string> options{
      "--interactive",     "--rm",
      "--log-driver=none", // Or the engine stores every reply on disk.
      "--no-healthcheck",  "--user=0:0", "--workdir=/workspace",
  };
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

} // namespace

std::string engine_of(const std::string& provider, const environment& host) {
  if (provider != "container")
    return provider;
  for (const char* engine : {"docker", "podman"})
    if (is_on_path(engine, host))
      return engine;
  return "docker";
}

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

bool is_remote_engine(const std::string& engine, const environment& host) {
  const auto address =
      engine == "docker"
          ? docker_address(host)
          : host.first_of({"CONTAINER_HOST", "CONTAINER_CONNECTION"});
  return lowercase(host.first_of({"TROUPE_REMOTE_ENGINE"})) == "on" ||
         (!address.empty() && !address.starts_with("unix:"));
}

launch_plan plan_container(const std::string& engine, const sandbox_spec& spec,
                           const environment& host) {
  const auto image = spec.settings.image.value_or(std::string{default_image});
  const auto workspace = spec.folder / "workspace";
  const auto guest = spec.folder / "guest";
  auto options = options_for(spec);
  std::vector<std::string> start;
  if (is_remote_engine(engine, host)) {
    // A volume with no name goes when its container does.
    options.push_back("--mount=type=volume,target=/workspace" +
                      (engine == "docker"
                           ? ",volume-label=troupe.sandbox=" + spec.name
                           : ""));
    start = {
        "/bin/sh", "-c",
        fmt::format("{0} create \"$@\" >/dev/null </dev/null && {0} cp {1} "
                    "{2}:{3} >&2 </dev/null "
                    "|| exit 125; exec {0} start --attach --interactive {2}",
                    engine, shell_quoted(guest.native()), spec.name,
                    guest_in_container),
        "sh"};
  } else {
    options.push_back(mount_of(workspace, "/workspace"));
    options.push_back(mount_of(guest, guest_in_container) + ",readonly");
    start = {engine, "run"};
  }
  start.insert(start.end(), options.begin(), options.end());
  for (const char* word : {"--", image.c_str(), "serve"})
    start.emplace_back(word);
  return {
      .description = fmt::format("{}, image {}", engine, image),
      .orders = {.start = std::move(start),
                 .remove = {engine, "rm", "--force", "--volumes", spec.name}},
      .environment = host.entries(),
      .engine_variables = engine_variables(engine, host),
      .new_workspace = workspace,
      .guest_copy = guest,
      .is_progress = tells_of_a_pull,
      .explain =
          [engine, image,
           may_pull = spec.settings.pull != false](auto printed) {
            return explain(engine, image, may_pull, printed);
          },
  };
}

} // namespace troupe::core
