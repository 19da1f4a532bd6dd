// The launch plan for the sandbox of a `troupe serve`. To the host, the remote
// proxy is a guest like any other.

#include "messages/text/text.hpp"
#include "messages/values/address.hpp"
#include "providers/sandboxes/launch_plan.hpp"
#include "providers/sandboxes/remote/proxy_process.hpp"
#include "providers/sandboxes/traits.hpp"

namespace troupe::core {
namespace {

std::vector<objection> remote_objections(const sandbox_settings& settings) {
  std::vector<objection> found;
  for (const auto& [key, is_set] :
       {std::pair{"seed_from", !settings.seed_from.empty()},
        std::pair{"files", !settings.files.empty()},
        std::pair{"packages.pip", !settings.pip.empty()},
        std::pair{"packages.npm", !settings.npm.empty()}})
    if (is_set)
      found.push_back({key, "the sandbox is its server's: set it there"});
  return found;
}

std::optional<missing_setting>
missing_server(const sandbox_settings& settings) {
  if (parse_address(settings.address) && !settings.certificates.empty())
    return std::nullopt;
  return missing_setting{
      "address",
      "remote needs a server's address, and certificates that it trusts",
      "add 'sandbox: {address: HOST:PORT, certificates: FOLDER}'"};
}

} // namespace

launch_plan plan_remote(const sandbox_spec& spec, const environment& host) {
  const auto& settings = spec.settings;
  const auto server =
      parse_address(settings.address).value_or(network_address{});
  const auto installed = host.find("TROUPE_REMOTE_PROXY");
  const std::filesystem::path proxy =
      installed.value_or(temporary_folder(host) / spec.name);
  return {
      .description = "remote, at " + settings.address,
      .watchdog_config = {.start = {proxy, "connect", server.host,
                                    std::to_string(server.port),
                                    settings.certificates,
                                    settings.named
                                        .get<std::string>("server_name")
                                        .value_or("")}},
      .environment = proxy_environment(host).all(),
      .guest_copy = installed ? std::nullopt : std::optional{proxy},
      .program = remote_proxy_image(),
      .over_a_network = true,
      .explain =
          [address = settings.address](std::string_view printed) {
            return "cannot attach to " + address + ": " +
                   excerpt(remote_proxy_image().empty() ? no_remote_proxy
                                                        : trim(printed),
                           500);
          },
  };
}

provider_traits remote_traits() {
  return {.name = "remote",
          .place = "what a troupe serve offers",
          .protection =
              "What it isolates is up to that server. Its other clients work "
              "in the same files, and it outlives the run.",
          .keys = {"address", "certificates", "server_name"},
          .abilities = {ability::joins_a_server},
          .objections = remote_objections,
          .find_missing = missing_server};
}

} // namespace troupe::core
