#include "providers/guest/agent_processes.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>

#include "providers/guest/folder.hpp"
#include "providers/guest/framing.hpp"

namespace troupe::core::guest {
namespace {

using input = loop_input<std::string>;
using action = loop_action<std::string>;

template <class Message>
bool send_on(const descriptor& socket, Message message) {
  std::string frame;
  return wire::append_frame(frame, std::move(message)) &&
         write_all(socket.get(), frame);
}

/// The two ends take turns, so no second message is ever behind the first.
template <class Message>
std::optional<Message> receive_on(const descriptor& socket) {
  wire::frame_reader<Message> frames;
  std::optional<Message> received;
  for (std::array<char, 64 * 1024> buffer; !received;) {
    const auto size = ::read(socket.get(), buffer.data(), buffer.size());
    if (size <= 0 ||
        !frames.feed({buffer.data(), static_cast<std::size_t>(size)},
                     [&](Message next) { received = std::move(next); }))
      return std::nullopt;
  }
  return received;
}

[[noreturn]] void run_agent_process(const descriptor& socket) {
  ::prctl(PR_SET_NAME, "troupe-agent");
  // A copy of the guest's descriptors would keep its streams and pipes open.
  const auto inherited = entries_of(open_folder(AT_FDCWD, "/proc/self/fd"));
  for (const auto& entry : inherited)
    // NOLINTNEXTLINE: the kernel wrote the number.
    if (const int file = std::atoi(entry.first.c_str()); file != socket.get())
      ::close(file);
  agent_loop<std::string> loop;
  while (auto next = receive_on<input>(socket))
    send_on(socket, loop.take(std::move(*next)));
  ::_exit(0);
}

descriptor start_agent() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return {};
  descriptor ours{ends[0]};
  const descriptor theirs{ends[1]};
  // A command may stop the agent's process, and that must not hang the guest.
  const timeval patience{.tv_sec = 10};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    ::setsockopt(ours.get(), SOL_SOCKET, option, &patience, sizeof patience);
  const pid_t child = ::fork();
  if (child == 0)
    run_agent_process(theirs);
  return child > 0 ? std::move(ours) : descriptor{};
}

} // namespace

sandbox_reply agent_processes::take(advance_agent_loop call) {
  if (!call.input) {
    sockets_.erase(call.loop);
    return action{};
  }
  auto& socket = sockets_[call.loop];
  if (std::holds_alternative<loop_begun<std::string>>(*call.input) &&
      !(socket = start_agent()))
    return fail("cannot start the agent's process: " + reason());
  auto made = send_on(socket, std::move(*call.input))
                  ? receive_on<action>(socket)
                  : std::nullopt;
  if (!made || made->is >= action_kind::answer)
    sockets_.erase(call.loop);
  if (!made)
    return fail(
        "the agent's process in its container has died, or been stopped");
  return std::move(*made);
}

} // namespace troupe::core::guest
