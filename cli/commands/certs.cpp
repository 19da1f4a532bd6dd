// `troupe certs`: makes the certificates for `serve` and its clients.

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/summary.hpp"
#include "cli/terminal.hpp"
#include "providers/sandboxes/remote/remote_clients.hpp"

namespace troupe::core::cli {

int certs(arguments& given, const environment& host) {
  const auto folder = given.certificates.value_or("");
  if (const auto made = make_certificates(folder, given.hosts, host); !made)
    return refuse(given, {{.what = made.error().message}});
  print_note(fmt::format("Wrote {}: a server needs ca.pem and server.*, and a "
                         "client ca.pem and client.*\n",
                         folder));
  return exit_succeeded;
}

} // namespace troupe::core::cli
