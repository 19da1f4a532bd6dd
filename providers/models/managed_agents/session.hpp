#pragma once

#include <variant>

#include "messages/text/sse_parser.hpp"
#include "providers/models/managed_agents/api_client.hpp"
#include "providers/models/managed_agents/session_log.hpp"
#include "providers/models/managed_agents/session_setup.hpp"

namespace troupe::core::anthropic {

/// What one agent's sessions have in common.
struct session_terms {
  std::string model_name;
  std::optional<std::chrono::milliseconds> idle_limit;
  std::optional<service_toolset> own;
};

/// One turn of an agent, as a model would be asked it.
struct turn {
  owned_request asked;
  session_terms terms;
  std::function<void(model_result)> done;
};

/// One conversation at the service, from its first turn until the session is
/// deleted. `run` has a thread to itself, and the other methods post to that
/// thread's inbox.
///
///   create --> open the stream --> send what is new --> listen --> a turn ends
///                  ^    |                ^                |            |
///                  |    +-> read history-+--a lost reply--+            |
///                  +-----------a dropped stream-----------+   next turn: send
class session : public std::enable_shared_from_this<session> {
public:
  struct setup {
    std::shared_ptr<api_client> service;
    std::uint64_t number = 0;
    /// Called if the session breaks between two turns.
    std::function<void(error)> on_break;
  };

  session(executor& clock, setup given)
      : clock_(clock), setup_(std::move(given)) {}

  void ask(turn next) { inbox_.push(std::move(next)); }
  void end();

  /// Returns after `end`. The result is true only if the session is surely
  /// deleted.
  bool run(std::string label);

private:
  class listener;

  /// An update from the listener of the stream with this number.
  struct stream_update {
    struct opened {};
    std::uint64_t stream = 0;
    std::variant<opened, std::string, hosted::api_error> what;
  };

  /// The time is up for the service to make the rest of this turn's calls.
  struct calls_overdue {
    std::uint64_t turn = 0;
  };

  struct ended {};

  void take(turn& next);
  void take(stream_update& update);
  void take(calls_overdue due) { hurry_ = hurry_ || due.turn == turns_; }
  void take(ended) {}
  void take_event(const value& event);

  outcome<void> advance();
  outcome<void> send_what_is_new();
  void end_turn_if_over();
  void answer(model_result reply);
  void drop_stream();
  bool may_try_again(const hosted::api_error& why);

  executor& clock_;
  setup setup_;
  std::stop_source ending_;
  io::inbox<std::variant<ended, turn, stream_update, calls_overdue>> inbox_;

  std::string label_;
  std::string id_;
  /// A lost reply may have left a session other than `id_`.
  bool may_exist_ = false;
  session_log log_;
  std::optional<turn> turn_;
  std::optional<std::chrono::milliseconds> idle_limit_;
  std::uint64_t turns_ = 0;
  std::size_t messages_known_ = 0;
  bool awaits_more_calls_ = false;
  bool hurry_ = false;

  std::uint64_t streams_ = 0;
  cancellation close_stream_; ///< Null if no stream is open.
  std::optional<hosted::moment> open_since_;
  std::optional<sse_parser> reader_;
  bool may_have_missed_events_ = false;
  std::optional<hosted::api_error> stream_error_;
  /// Reset whenever the session makes progress.
  std::optional<hosted::backoff> backoff_;
};

} // namespace troupe::core::anthropic
