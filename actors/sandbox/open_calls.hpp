#pragma once

#include <deque>
#include <unordered_map>

#include "messages/protocols/all.hpp"
#include "messages/protocols/caf_scheduler.hpp"

namespace troupe::core {

/// Who waits for each of a sandbox's unanswered calls, and who waits for all
/// the calls before some point.
class open_calls {
public:
  struct caller {
    reply_promise<call_answered> promise;
    callback_promise<sandbox_answer> then;
    std::string path;
    std::string checkpoint;
    std::shared_ptr<event_sink> events;
    std::optional<std::uint64_t>
        arrival; ///< A call that needs no turn has none.
  };

  /// Takes all of the message but its `call`.
  void add(submit_call& message) {
    const bool is_awaited = !needs_no_turn(message.call);
    awaited_ += is_awaited ? 1 : 0;
    callers_.emplace(
        message.id,
        caller{std::move(message.promise), std::move(message.then),
               std::move(message.path), std::move(message.checkpoint),
               std::move(message.events),
               is_awaited ? std::optional{arrivals_++} : std::nullopt});
  }

  /// Returns false if the call is not open.
  bool answer(request_id id, sandbox_reply reply) {
    auto held = callers_.extract(id);
    if (!held)
      return false;
    auto& to = held.mapped();
    if (to.then)
      to.then.answer(std::move(reply));
    else if (const auto client = to.promise.take_client())
      compat::time_slice::post(client, call_answered{id, std::move(reply)});
    if (to.arrival) {
      --awaited_;
      for (auto& each : barriers_)
        each.calls_left -= *to.arrival < each.first_later_arrival ? 1 : 0;
    }
    return true;
  }

  void add_barrier(await_earlier_calls request) {
    barriers_.push_back({arrivals_, awaited_, std::move(request)});
  }

  /// Gives what `state` returns to each barrier whose calls have been answered.
  template <class State>
  void pass_barriers(State state) {
    for (; !barriers_.empty() && barriers_.front().calls_left == 0;
         barriers_.pop_front())
      barriers_.front().request.then.answer(state());
  }

  caller& at(request_id id) { return callers_.at(id); }
  bool contains(request_id id) const { return callers_.contains(id); }
  bool empty() const { return callers_.empty(); }
  request_id any() const { return callers_.begin()->first; }

private:
  struct barrier {
    std::uint64_t first_later_arrival = 0;
    std::size_t calls_left = 0;
    await_earlier_calls request;
  };

  std::unordered_map<request_id, caller> callers_;
  std::uint64_t arrivals_ = 0;
  std::size_t awaited_ = 0;
  std::deque<barrier> barriers_;
};

} // namespace troupe::core
