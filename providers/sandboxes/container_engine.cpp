#include "providers/sandboxes/container_engine.hpp"

#include <unistd.h>

#include "messages/text/text.hpp"
#include "messages/values/value.hpp"
#include "providers/io/host_files.hpp"
#include "providers/io/program.hpp"
#include "providers/sandboxes/launch_plan.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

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

/// The variables that a lease records, since a removal sent to another engine
/// would succeed and remove nothing.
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

/// The address to which the `docker` command will connect, or empty text for
/// its default socket.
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

} // namespace

std::string engine_of(const std::string& provider, const environment& host) {
  if (provider != "container")
    return provider;
  for (const char* engine : {"docker", "podman"})
    if (io::find_on_path(engine, host))
      return engine;
  return "docker";
}

bool is_remote_engine(const std::string& engine, const environment& host) {
  const auto address =
      engine == "docker"
          ? docker_address(host)
          : host.first_of({"CONTAINER_HOST", "CONTAINER_CONNECTION"});
  return lowercase(host.first_of({"TROUPE_REMOTE_ENGINE"})) == "on" ||
         (!address.empty() && !address.starts_with("unix:"));
}

container_engine find_engine(const std::string& provider,
                             const environment& host) {
  const auto name = engine_of(provider, host);
  return {name, is_remote_engine(name, host), engine_variables(name, host),
          ::access("/sys/fs/selinux/enforce", F_OK) == 0};
}

} // namespace troupe::core
