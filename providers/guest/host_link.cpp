#include "providers/guest/host_link.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include "providers/guest/protocol.hpp"

namespace troupe::core::guest {
namespace {

/// Moves a standard stream out of the reach of `echo > /proc/1/fd/1`.
descriptor take_over(int standard) {
  descriptor moved{::fcntl(standard, F_DUPFD_CLOEXEC, 3)};
  const descriptor null{::open("/dev/null", O_RDWR | O_CLOEXEC)};
  ::dup2(null.get(), standard);
  stop_blocking(moved);
  return moved;
}

} // namespace

host_link::host_link(bool tries_socket)
    : in(take_over(STDIN_FILENO)), out(take_over(STDOUT_FILENO)) {
  if (!tries_socket)
    return;
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string{wire::link_folder}
      .append("/")
      .append(wire::link_socket)
      .copy(address.sun_path, sizeof address.sun_path - 1);
  descriptor link{
      ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  auto copy = duplicate(link);
  // A virtual machine, gVisor or SELinux may stand in the way.
  if (copy && ::connect(link.get(), reinterpret_cast<sockaddr*>(&address),
                        sizeof address) == 0)
    unused_ = {std::exchange(in, std::move(link)),
               std::exchange(out, std::move(copy))};
}

} // namespace troupe::core::guest
