// One static program has two jobs. As the guest (`serve`, `pod`) it serves a
// sandbox's calls from inside. As the watchdog (`keep`, `remote`) it watches
// the sandbox from outside.

#include <span>
#include <string_view>

#include "providers/guest/server.hpp"
#include "providers/guest/surroundings.hpp"
#include "providers/guest/watchdog.hpp"
#include "providers/io/descriptor.hpp"

namespace {

int serve_in_image(troupe::core::guest::guest_options options,
                   std::span<char*> words) {
  for (const std::string_view word : words) {
    if (word.starts_with("user="))
      options.user = word.substr(5);
    options.is_an_overlay = options.is_an_overlay || word == "overlay";
    options.needs_redirects = options.needs_redirects || word == "redirects";
    options.settles_its_layer = options.settles_its_layer || word == "settle";
  }
  return serve(options);
}

} // namespace

int main(int count, char** arguments) {
  using namespace troupe::core;
  const std::string_view role = count >= 2 ? arguments[1] : "";
  if (role == "keep")
    return guest::run_watchdog();
  if (role == "serve")
    return serve_in_image({guest::guest_mode::container, "/tmp/troupe"},
                          {arguments + 2, arguments + count});
  if (role == "pod")
    return serve_in_image({guest::guest_mode::pod, "/.troupe/tmp"},
                          {arguments + 2, arguments + count});
  if (role == "variables")
    return guest::print_variables();
  if (role == "remote" && count == 4)
    return guest::run_remote_watchdog(arguments[2], arguments[3]);
  write_all(STDERR_FILENO, "troupe starts this program; do not run it.\n");
  return 2;
}
