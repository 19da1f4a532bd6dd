// One static program has two jobs. As the guest (`serve`, `pod`) it serves a
// sandbox's calls from inside. As the watchdog (`keep`, `remote`) it watches
// the sandbox from outside.

#include <string_view>

#include "providers/guest/server.hpp"
#include "providers/guest/surroundings.hpp"
#include "providers/guest/watchdog.hpp"
#include "providers/io/descriptor.hpp"

int main(int count, char** arguments) {
  using namespace troupe::core;
  const std::string_view role = count >= 2 ? arguments[1] : "";
  if (role == "keep")
    return guest::run_watchdog();
  if (role == "serve")
    return guest::serve(guest::guest_mode::container, "/tmp/troupe");
  if (role == "pod")
    return guest::serve(guest::guest_mode::pod, "/.troupe/tmp");
  if (role == "variables")
    return guest::print_variables();
  if (role == "remote" && count == 4)
    return guest::run_remote_watchdog(arguments[2], arguments[3]);
  write_all(STDERR_FILENO, "troupe starts this program; do not run it.\n");
  return 2;
}
