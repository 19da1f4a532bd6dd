#include "tests/cli/pseudo_terminal.hpp"

#include <cstdlib>

#include "tests/support/checks.hpp"

namespace troupe::core::test {

pseudo_terminal::pseudo_terminal()
    : master_(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)) {
  ::unlockpt(master_.get());
  name = ::ptsname(master_.get());
  held_open_ = descriptor{::open(name.c_str(), O_RDWR | O_NOCTTY | O_CLOEXEC)};
  stop_blocking(master_);
}

void pseudo_terminal::type(std::string_view keys) {
  write_all(master_.get(), keys);
}

bool pseudo_terminal::shows(std::string_view text) {
  return eventually([&] {
    for (char next = 0; ::read(master_.get(), &next, 1) == 1;)
      unread_ += next;
    const auto at = unread_.find(text);
    if (at != std::string::npos)
      unread_.erase(0, at + text.size());
    return at != std::string::npos;
  });
}

} // namespace troupe::core::test
