#include "providers/guest/process_streams.hpp"

#include <sys/ioctl.h>

#include "providers/guest/process_rules.hpp"

namespace troupe::core::guest {

result<process_streams> open_pipes() {
  pipe_ends in;
  pipe_ends out;
  if (!in.reading || !out.reading)
    return fail("cannot start a process: " + reason());
  return process_streams{std::move(in.writing), std::move(out.reading),
                         std::move(in.reading), std::move(out.writing)};
}

void resize_terminal(const descriptor& master, terminal_size wanted) {
  const winsize size{.ws_row = wanted.rows, .ws_col = wanted.columns};
  ::ioctl(master.get(), TIOCSWINSZ, &size);
}

result<process_streams> open_terminal(terminal_size wanted) {
  constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  descriptor master{::open("/dev/ptmx", flags)};
  if (!master)
    master = descriptor{::open("/dev/pts/ptmx", flags)};
  const int unlocked = 0;
  unsigned number = 0;
  if (!master || ::ioctl(master.get(), TIOCSPTLCK, &unlocked) != 0 ||
      ::ioctl(master.get(), TIOCGPTN, &number) != 0)
    return no_terminal(reason());
  descriptor its{::open(("/dev/pts/" + std::to_string(number)).c_str(), flags)};
  if (!its)
    return no_terminal(reason());
  resize_terminal(master, wanted);
  process_streams made{.our_input = duplicate(master),
                       .its_input = duplicate(its)};
  if (!made.our_input || !made.its_input)
    return no_terminal(reason());
  made.our_output = std::move(master);
  made.its_output = std::move(its);
  return made;
}

} // namespace troupe::core::guest
