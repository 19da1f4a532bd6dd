#pragma once

#include <unordered_map>

#include "messages/values/sandbox.hpp"
#include "providers/guest/framing.hpp"

namespace troupe::core {

/// The host's end of a guest's stream, without the I/O. It trusts nothing: an
/// answer must be to a call that is open, and of the kind that the call asks.
class guest_link {
public:
  /// Appends the request to `out`, or refuses a call that is too large.
  void send(wire::request request, std::string& out);

  /// Takes bytes from the guest. False if they break the protocol.
  bool receive(std::string_view bytes);

  /// The answers that have arrived since this was last called.
  calls_answered take_answers() { return std::exchange(answers_, {}); }

  bool greeted() const { return greeted_; }
  bool awaits_answers() const { return !open_calls_.empty(); }

private:
  bool accept(wire::response& response);

  std::string before_greeting_;
  bool greeted_ = false;
  wire::frame_reader<wire::response> frames_;
  /// For each call, the alternative of `sandbox_answer` that answers it.
  std::unordered_map<request_id, std::size_t> open_calls_;
  calls_answered answers_;
};

} // namespace troupe::core
