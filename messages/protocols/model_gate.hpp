#pragma once

// The messages to and from a model gate.

#include <atomic>
#include <deque>

#include "messages/interfaces/event_sink.hpp"
#include "messages/protocols/reply_promise.hpp"
#include "messages/values/event.hpp"

namespace troupe::core {

/// The one answer to an `ask_model`, after any retries.
struct model_answered {
  request_id id = 0;
  model_result reply;

  /// The answer to a request whose gate has died.
  static model_answered unanswered(request_id id) {
    return {id, tl::unexpected{model_failure{
                    {.message = "the model's gate has stopped"}}}};
  }
};

/// The default number of retries, both for a model request and for a step that
/// a guardrail rejects.
inline constexpr std::size_t default_retries = 3;

struct retry_policy {
  std::size_t max_retries = 0;
  /// Without a fixed delay, the waits are 1 s, 2 s, 4 s and so on, up to a
  /// minute.
  std::optional<std::chrono::milliseconds> delay;

  std::chrono::milliseconds delay_after(std::size_t retries_made) const {
    const std::chrono::seconds doubled{
        1 << std::min<std::size_t>(retries_made, 6)};
    return delay.value_or(std::min(doubled, std::chrono::seconds{60}));
  }
};

/// One agent's `max_rpm`, shared by all invocations of the agent. Only the
/// endpoint's current gate touches the limiter.
struct rpm_limiter {
  std::size_t per_minute = 0;
  std::deque<std::chrono::steady_clock::time_point> starts;
};

/// One run's budget in tokens and in dollars, shared by all of the run's gates.
/// A gate also uses the budget's address to tell runs apart, so as to serve
/// each in turn.
struct token_budget {
  std::optional<std::uint64_t> limit;
  std::atomic<std::uint64_t> spent = 0;
  std::atomic<bool> estimated = false; ///< A server has reported no usage.
  std::optional<double> cost_limit;
  std::atomic<double> cost = 0;
};

/// Asks for a model's reply. The request waits its turn, and is retried after a
/// transient failure.
struct ask_model {
  request_id id = 0;
  std::shared_ptr<core::model> model;
  std::shared_ptr<const model_request> request;
  retry_policy retries;
  std::shared_ptr<rpm_limiter> rpm_limit;
  std::shared_ptr<token_budget> budget;
  std::optional<std::uint64_t> max_tokens;
  reply_promise<model_answered> promise;
  std::shared_ptr<event_sink> events; ///< Gets an event for each attempt.
  std::string path;
};

/// Drops a request, whether queued or in flight, and answers it as cancelled.
struct cancel_request {
  request_id id = 0;
};

/// From the model, on any thread: one attempt at a request has ended.
struct attempt_ended {
  request_id id = 0;
  model_result outcome;
};

/// From the clock: a request's back-off is over.
struct retry_due {
  request_id id = 0;
};

/// From the clock: an agent's minute has room again.
struct rpm_slot_freed {
  std::shared_ptr<rpm_limiter> limiter;
};

/// From the clock: the endpoint's back-off may be over.
struct pause_over {};

/// The model gate, through which every request to one endpoint passes.
using model_gate_handle =
    compat::receiver<ask_model, cancel_request, attempt_ended, retry_due,
                     rpm_slot_freed, pause_over>;

} // namespace troupe::core
