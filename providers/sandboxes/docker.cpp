#include <fmt/format.h>

#include "messages/values/text.hpp"
#include "providers/sandboxes/launch.hpp"

namespace troupe {
namespace {

constexpr const char* guest_in_container = "/.troupe-guest";

/// `--mount` takes a CSV record, so a comma or a quote in a path needs quoting.
std::string mount_of(const std::filesystem::path& source,
                     std::string_view target) {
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
    if (line.starts_with("docker: "))
      last = line.substr(8);
  return last;
}

bool tells_of_a_pull(std::string_view line) {
  return line.find(": Pull") != std::string_view::npos ||
         line.ends_with(": Download complete");
}

std::string explain(const std::string& image, std::string_view printed) {
  const auto text = lowercase(printed);
  const auto says = [&](std::string_view words) {
    return text.find(words) != std::string::npos;
  };
  if (says("cannot run docker"))
    return "the docker command is not on PATH: install Docker, or use "
           "--run-on local";
  if (says("permission denied while trying to connect"))
    return "this user may not use Docker: join the 'docker' group, or use "
           "--run-on local";
  if (says("cannot connect to the docker daemon") ||
      says("failed to connect to the docker api") ||
      says("error during connect"))
    return "Docker is not running: start it, check DOCKER_HOST, or use "
           "--run-on local";
  if (says("bind source path does not exist"))
    return "the Docker engine cannot see this machine's files: use an engine "
           "that runs here, or set TROUPE_HOME to a folder that it shares";
  if (says("invalid reference format") ||
      (says("unable to find image") && !says("downloaded newer image")))
    return fmt::format("the image '{}' is not on this machine and could not be "
                       "pulled: check its name, or choose another with --image "
                       "(Docker said: {})",
                       image, complaint_in(printed));
  if (const auto complaint = complaint_in(printed); !complaint.empty())
    return fmt::format("Docker could not start '{}': {}", image, complaint);
  return {};
}

} // namespace

launch_plan plan_docker(const sandbox_spec& spec, const environment& host) {
  const auto& settings = spec.settings;
  const auto image = settings.image.value_or(std::string{default_image});
  const auto workspace = spec.folder / "workspace";
  const auto guest = spec.folder / "guest";
  // The guest is the container's first process: when its input closes the
  // container ends, and `--rm` removes it.
  std::vector<std::string> start{
      "docker",
      "run",
      "--interactive",
      "--rm",
      "--log-driver=none", // Or the engine stores every reply on disk.
      "--no-healthcheck",
      "--user=0:0",
      "--workdir=/workspace",
  };
  start.push_back("--name=" + spec.name);
  start.push_back("--label=troupe.sandbox=" + spec.name);
  start.push_back(mount_of(workspace, "/workspace"));
  start.push_back(mount_of(guest, guest_in_container) + ",readonly");
  start.push_back(fmt::format("--entrypoint={}", guest_in_container));
  if (settings.cpu)
    start.push_back(fmt::format("--cpus={:.3f}", *settings.cpu));
  if (settings.memory_mb)
    for (const char* option : {"--memory", "--memory-swap"})
      start.push_back(fmt::format("{}={}m", option, *settings.memory_mb));
  for (const char* word : {"--", image.c_str(), "serve"})
    start.emplace_back(word);
  return {
      .description = "docker, image " + image,
      .orders = {.start = std::move(start),
                 .remove = {"docker", "rm", "--force", "--volumes", spec.name}},
      .environment = host.entries(),
      .new_workspace = workspace,
      .guest_copy = guest,
      .is_progress = tells_of_a_pull,
      .explain = [image](auto printed) { return explain(image, printed); },
  };
}

} // namespace troupe
