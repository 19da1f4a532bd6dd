#pragma once

#include <functional>

#include <sys/socket.h>

#include "providers/guest/protocol.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::core::wire {

/// The most tunnels that one sandbox has open at once.
inline constexpr std::size_t most_tunnels = 256;

/// Joins a non-blocking socket to one end of a tunnel. The guest and the host
/// both use it. Each end may send only a window of bytes ahead of what the
/// other has passed on, so a slow reader holds up nothing else on the guest's
/// stream.
class tunnel_end {
public:
  using sender = std::function<void(tunnel_frame)>;
  using kind = tunnel_frame::kind;

  /// The wider window suits a stream with a long round trip. With the narrower,
  /// less can queue in front of a call.
  static constexpr std::uint64_t window = 1U << 20U;
  static constexpr std::uint64_t narrow_window = 192U << 10U;

  /// `send` must outlive this end.
  tunnel_end(std::uint64_t id, const sender& send,
             std::uint64_t credit = window)
      : id_(id), send_(send), credit_(credit) {}

  /// Takes a frame of the other end's. Its data is left for the caller to
  /// `queue`.
  void take(const tunnel_frame& frame) {
    owed_ += frame.data.size();
    credit_ += std::min(frame.credit, window);
    has_peer_ended_ = has_peer_ended_ || frame.is == kind::end;
    is_broken_ = is_broken_ || frame.is == kind::reset;
    if (owed_ > window)
      reset();
  }

  void queue(std::string bytes) {
    if (unsent_.empty())
      unsent_.pending() = std::move(bytes);
    else
      unsent_.pending() += bytes;
  }

  /// Writes what the socket will take. Returns false if it will take no more.
  bool write_to(int socket) {
    if (!unsent_.flush(socket))
      return false;
    if (!unsent_.empty())
      return true;
    return_credit();
    if (has_peer_ended_ && !std::exchange(has_shut_, true))
      ::shutdown(socket, SHUT_WR);
    return true;
  }

  /// Reads once. `change` gets what was read, or empty text at the end, and
  /// returns what to send.
  template <class Change = std::identity>
  void read_from(int socket, Change change = {}) {
    if (!wants_to_read())
      return;
    std::array<char, 128 * 1024> buffer;
    const auto size = ::read(socket, buffer.data(),
                             std::min<std::size_t>(buffer.size(), credit_));
    if (size < 0)
      return errno == EAGAIN ? void() : reset();
    if (std::string bytes =
            change(std::string{buffer.data(), static_cast<std::size_t>(size)});
        !bytes.empty())
      say(std::move(bytes));
    if (size == 0)
      end();
  }

  /// These three speak for a socket that there is not.
  void say(std::string bytes) {
    credit_ -= std::min<std::uint64_t>(credit_, bytes.size());
    send_({id_, kind::data, std::move(bytes)});
  }
  void end() {
    has_ended_ = true;
    send_({id_, kind::end});
  }
  void drop_queued() {
    unsent_ = {};
    return_credit();
    has_shut_ = has_peer_ended_;
  }

  void reset() {
    if (!std::exchange(is_broken_, true))
      send_({id_, kind::reset});
  }

  bool wants_to_read() const {
    return !has_ended_ && !is_broken_ && credit_ > 0;
  }
  bool wants_to_write() const { return !unsent_.empty(); }
  bool has_peer_ended() const { return has_peer_ended_; }
  bool is_over() const { return is_broken_ || (has_ended_ && has_shut_); }

private:
  void return_credit() {
    if (owed_ >= narrow_window / 3)
      send_({id_, kind::credit, {}, std::exchange(owed_, 0)});
  }

  std::uint64_t id_;
  const sender& send_;
  send_buffer unsent_;
  std::uint64_t credit_;
  std::uint64_t owed_ = 0;
  bool has_ended_ = false;
  bool has_peer_ended_ = false;
  bool has_shut_ = false;
  bool is_broken_ = false;
};

} // namespace troupe::core::wire
