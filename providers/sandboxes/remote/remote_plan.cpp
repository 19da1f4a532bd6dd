// The launch plan for the sandbox of a `troupe serve`. To the host, the remote
// proxy is a guest like any other.

#include "messages/text/text.hpp"
#include "messages/values/address.hpp"
#include "providers/sandboxes/launch_plan.hpp"
#include "providers/sandboxes/remote/proxy_process.hpp"

namespace troupe::core {

launch_plan plan_remote(const sandbox_spec& spec, const environment& host) {
  const auto& settings = spec.settings;
  const auto server =
      parse_address(settings.address).value_or(network_address{});
  const auto proxy = temporary_folder(host) / spec.name;
  return {
      .description = "remote, at " + settings.address,
      .watchdog_config = {.start = {proxy, "connect", server.host,
                                    std::to_string(server.port),
                                    settings.certificates}},
      .environment = proxy_environment(host).all(),
      .guest_copy = proxy,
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

} // namespace troupe::core
