// `troupe serve`: offers a sandbox to flows in other processes.

#include <fmt/format.h>

#include "cli/serve_sandbox.hpp"
#include "cli/terminal.hpp"
#include "providers/sandboxes/remote/remote_clients.hpp"

namespace troupe::core::cli {

int serve(arguments& given, const environment& host) {
  const auto written = given.listen.value_or("127.0.0.1:7878");
  const auto address = parse_address(written);
  if (!address)
    return refuse(
        given,
        {{.what = fmt::format("--listen takes HOST:PORT, not '{}'", written)}});
  auto run_on = placement_to_serve(given);
  if (!run_on)
    return refuse(given, run_on.error());
  if (run_on->settings.tools)
    return refuse(given, {{.what = "a server cannot honour 'tools'",
                           .hint = "its clients send commands, not tool calls: "
                                   "set it in their workflows"}});
  auto proxy = start_listening(*address, given.certificates.value_or(""), host);
  if (!proxy)
    return refuse(given,
                  {{.what = fmt::format("cannot listen on {}: {}", written,
                                        proxy.error().message)}});
  const auto bound = fmt::format(
      "{}:{}\n", written.substr(0, written.rfind(':')), proxy->port);
  return serve_sandbox(
      "serve", std::move(*run_on),
      clients_of(std::move(*proxy), [bound] { print_result(bound); }), given,
      host);
}

} // namespace troupe::core::cli
