#include "actors/gate.hpp"

#include <fmt/format.h>

#include "actors/exception_text.hpp"

namespace troupe {
namespace {

using namespace std::chrono_literals;

/// A server that asks for a longer wait has in effect said no.
constexpr auto longest_wait = 1h;

/// Branches are cheap; this is their back-pressure. A failure here retries the
/// request, never the step and its tools. Each request goes:
///
///   queued --> in flight --> answered
///     ^            |
///     +-- backing off (holding no slot)
class gate_actor final : public gate_handle::base {
public:
  gate_actor(caf::actor_config& config, host* machine,
             std::size_t most_in_flight)
      : gate_handle::base(config), machine_(*machine),
        free_slots_(most_in_flight) {}

  behavior_type make_behavior() override {
    return {
        [this](ask_model& asked) {
          const auto id = asked.id;
          requests_.emplace(id, request{std::move(asked)});
          queue_.push_back(id);
          admit();
        },
        [this](cancel_request withdrawn) {
          answer(withdrawn.id, fail("cancelled", fault::cancelled));
          admit();
        },
        [this](attempt_ended& ended) {
          settle(ended.id, std::move(ended.outcome));
          admit();
        },
        [this](retry_due due) {
          queue_.push_front(due.id);
          admit();
        },
        [this](pace_eased& news) {
          auto& held_back = news.eased->held_back;
          queue_.insert(queue_.begin(), held_back.begin(), held_back.end());
          held_back.clear();
          admit();
        },
    };
  }

  void on_exit() override {
    while (!requests_.empty())
      answer(requests_.begin()->first, fail("the model's gate has stopped"));
  }

private:
  struct request {
    ask_model asked;
    std::size_t retries = 0;
    bool in_flight = false;
    cancellation withdraw; ///< Of the attempt, or of the back-off.
  };

  void admit() {
    while (free_slots_ > 0 && !queue_.empty()) {
      const auto found = requests_.find(queue_.front());
      queue_.pop_front();
      if (found != requests_.end() && pace_allows(found->second.asked))
        attempt(found->second);
    }
  }

  bool pace_allows(const ask_model& asked) {
    if (!asked.paced_by)
      return true;
    auto& [per_minute, starts, held_back] = *asked.paced_by;
    const auto now = machine_.now();
    while (!starts.empty() && starts.front() + 1min <= now)
      starts.pop_front();
    if (starts.size() < per_minute && held_back.empty()) {
      starts.push_back(now);
      return true;
    }
    if (held_back.empty())
      send_after(std::chrono::ceil<std::chrono::milliseconds>(starts.front() +
                                                              1min - now),
                 pace_eased{asked.paced_by});
    held_back.push_back(asked.id);
    return false;
  }

  void attempt(request& next) {
    --free_slots_;
    next.in_flight = true;
    const auto id = next.asked.id;
    try {
      next.withdraw = next.asked.who->complete(
          *next.asked.request,
          [self = gate_handle{this}, id](model_result outcome) {
            compat::post(self, attempt_ended{id, std::move(outcome)});
          });
    } catch (...) {
      answer(id,
             fail("the model failed: " + text_of(std::current_exception())));
    }
  }

  void settle(ticket id, model_result outcome) {
    const auto found = requests_.find(id);
    if (found == requests_.end() || !found->second.in_flight)
      return;
    auto& ended = found->second;
    ended.withdraw = nullptr;
    if (outcome)
      return answer(id, std::move(*outcome));
    auto& [why, retry_after] = outcome.error();
    const auto& allowed = ended.asked.retries;
    const auto delay =
        std::max(allowed.delay_after(ended.retries), retry_after.value_or(0ms));
    if (why.kind != fault::transient || ended.retries >= allowed.max_retries ||
        retry_after > longest_wait)
      return answer(id, fail(std::move(why)));
    ++ended.retries;
    ++free_slots_;
    ended.in_flight = false;
    ended.asked.events->publish(
        {ended.asked.path, events::retrying{std::move(why.message), delay}});
    ended.withdraw = send_after(delay, retry_due{id});
  }

  void answer(ticket id, result<model_reply> reply) {
    const auto held = requests_.extract(id);
    if (!held)
      return;
    const auto& ended = held.mapped();
    free_slots_ += ended.in_flight ? 1 : 0;
    if (ended.withdraw)
      ended.withdraw();
    compat::post(ended.asked.client, model_answered{id, std::move(reply)});
  }

  template <class Message>
  cancellation send_after(std::chrono::milliseconds delay, Message message) {
    return machine_.after(delay, [self = gate_handle{this}, message] {
      compat::post(self, message);
    });
  }

  host& machine_;
  std::size_t free_slots_;
  std::deque<ticket> queue_; ///< May still name requests that were answered.
  std::unordered_map<ticket, request> requests_;
};

} // namespace

gate_handle spawn_gate(caf::actor_system& system, host& machine,
                       std::size_t most_in_flight) {
  return system.spawn<gate_actor>(&machine, most_in_flight);
}

} // namespace troupe
