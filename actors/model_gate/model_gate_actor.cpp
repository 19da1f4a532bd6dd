#include "actors/model_gate/model_gate_actor.hpp"

#include "actors/model_gate/budget.hpp"
#include "actors/model_gate/concurrency_window.hpp"
#include "messages/protocols/caf_scheduler.hpp"
#include "messages/text/exception_text.hpp"

namespace troupe::core {
namespace {

using namespace std::chrono_literals;

/// A server that asks for a longer wait than this has in effect refused.
constexpr auto longest_wait = 1h;

/// The most 429s that one request may get without using up a retry, while other
/// requests get through.
constexpr std::size_t most_forgiven = 50;

model_result failure(error why) {
  return tl::unexpected{model_failure{std::move(why)}};
}

struct gate_setup {
  std::shared_ptr<core::executor> executor;
  std::size_t most_in_flight = 0;
  std::weak_ptr<gate_slot> slot;
};

/// Spawns a gate into the slot, unless the slot has gone.
void spawn_gate(caf::actor_system& system, const gate_setup& setup);

/// Queues, limits and retries the requests to one endpoint, 429s included.
/// Branches are cheap, so the gate is their back-pressure. The gate retries
/// only a request, never the step and its tools. Each request goes:
///
///   in its run's lane --> in flight --> answered
///           ^                 |
///           +-- backing off (holding no slot)
class model_gate_actor final : public compat::fair_actor<model_gate_handle> {
public:
  model_gate_actor(caf::actor_config& config, gate_setup setup)
      : fair_actor(config), setup_(std::move(setup)),
        window_(setup_.most_in_flight) {}

  behavior_type make_behavior() override {
    compat::on_exception(*this, [this](const std::exception_ptr& thrown) {
      cause_of_death_ = ": " + text_of(thrown);
    });
    return {
        [this](ask_model& asked) {
          const auto id = asked.id;
          auto& own = lanes_[asked.budget.get()];
          ++own.requests;
          own.waiting.push_back(id);
          schedule_lane(asked.budget.get());
          requests_.emplace(id, request{.asked = std::move(asked),
                                        .answers_at_last_failure = answers_});
          admit();
        },
        [this](cancel_request cancelled) {
          answer(cancelled.id, failure({fault::cancelled, "cancelled"}));
          admit();
        },
        [this](attempt_ended& ended) {
          settle(ended.id, std::move(ended.outcome));
          admit();
        },
        [this](retry_due due) {
          requeue_at_front(due.id);
          admit();
        },
        [this](rpm_slot_freed& freed) {
          const auto held = held_back_.extract(freed.limiter);
          for (auto id = held.mapped().rbegin(); id != held.mapped().rend();
               ++id)
            requeue_at_front(*id);
          admit();
        },
        [this](pause_over) {
          cancel_pause_ = nullptr;
          admit();
        },
    };
  }

  /// CAF calls this however the gate dies, so the gate needs no monitor, which
  /// could itself be killed. The replacement comes first, so that a step that
  /// hears of the failure asks the new gate next. Requests that never reached
  /// `requests_` are failed by their `reply_promise`.
  void on_exit() override {
    spawn_gate(system(), setup_);
    // An exception may have left the lanes inconsistent, so they are not used.
    for (auto& [id, waiting] : std::exchange(requests_, {})) {
      try {
        if (waiting.cancel)
          waiting.cancel();
      } catch (...) {
        cause_of_death_ = ": " + text_of(std::current_exception());
      }
      auto stopped = model_answered::unanswered(id);
      stopped.reply.error().why.message += cause_of_death_;
      compat::post(waiting.asked.promise.take_client(), std::move(stopped));
    }
    if (cancel_pause_)
      std::exchange(cancel_pause_, nullptr)();
    // The slot keeps a dead gate's handle, and so whatever is not freed here.
    lanes_.clear();
    scheduled_.clear();
    held_back_.clear();
    setup_ = {};
  }

private:
  struct request {
    ask_model asked;
    std::size_t retries = 0;
    std::size_t forgiven = 0;
    std::uint64_t answers_at_last_failure = 0;
    std::optional<concurrency_window::wave> in_flight;
    spending reserved;
    std::chrono::steady_clock::time_point started; ///< Of the last attempt.
    token_usage used;    ///< Summed over all attempts.
    cancellation cancel; ///< Cancels the attempt or the back-off.
  };

  /// One run's requests. Lanes take turns, so a wide run starves no other.
  struct lane {
    std::deque<request_id> waiting; ///< May name answered requests.
    std::size_t requests = 0;
    std::size_t in_flight = 0;
    spending reserved;
    bool is_scheduled = false;
  };

  using run_key = const token_budget*;

  void schedule_lane(run_key run) {
    if (auto& own = lanes_.at(run);
        !own.waiting.empty() && !std::exchange(own.is_scheduled, true))
      scheduled_.push_back(run);
  }

  void requeue_at_front(request_id id) {
    if (const auto found = requests_.find(id); found != requests_.end()) {
      const auto* run = found->second.asked.budget.get();
      lanes_.at(run).waiting.push_front(id);
      schedule_lane(run);
    }
  }

  void admit() {
    while (!scheduled_.empty() && in_flight_ < window_.allowed() && !paused()) {
      const auto* run = scheduled_.front();
      scheduled_.pop_front();
      if (const auto found = lanes_.find(run); found != lanes_.end())
        admit_from(run, found->second);
    }
  }

  bool paused() {
    const auto left = window_.paused_until() - setup_.executor->now();
    if (left > 0ms && !cancel_pause_)
      cancel_pause_ = send_after(left, pause_over{});
    return left > 0ms;
  }

  void admit_from(run_key run, lane& own) {
    own.is_scheduled = false;
    while (!own.waiting.empty() && !requests_.contains(own.waiting.front()))
      own.waiting.pop_front();
    if (own.waiting.empty())
      return;
    auto& next = requests_.at(own.waiting.front());
    const auto cost = expected_cost(next.asked);
    // Near the limit, the requests in flight finish first: they are paid for,
    // and their usage shows how much of the budget is left.
    if (own.in_flight > 0 && !can_afford(*run, own.reserved + cost))
      return;
    own.waiting.pop_front();
    schedule_lane(run);
    if (auto why = exhaustion_error(*run))
      answer(next.asked.id, failure(std::move(*why)));
    else if (rpm_allows(next.asked))
      attempt(next, own, cost);
  }

  bool rpm_allows(const ask_model& asked) {
    if (!asked.rpm_limit)
      return true;
    auto& [per_minute, starts] = *asked.rpm_limit;
    const auto now = setup_.executor->now();
    while (!starts.empty() && starts.front() + 1min <= now)
      starts.pop_front();
    const bool others_wait = held_back_.contains(asked.rpm_limit);
    if (starts.size() < per_minute && !others_wait) {
      starts.push_back(now);
      return true;
    }
    if (!others_wait)
      send_after(starts.front() + 1min - now, rpm_slot_freed{asked.rpm_limit});
    held_back_[asked.rpm_limit].push_back(asked.id);
    return false;
  }

  void attempt(request& next, lane& own, spending cost) {
    ++in_flight_;
    ++own.in_flight;
    next.reserved = cost;
    own.reserved = own.reserved + cost;
    next.started = setup_.executor->now();
    next.in_flight = window_.current_wave();
    const auto id = next.asked.id;
    next.asked.events->publish({next.asked.path, events::model_asked{}});
    try {
      next.cancel = next.asked.model->complete(
          *next.asked.request,
          [self = model_gate_handle{this}, id](model_result outcome) {
            compat::post(self, attempt_ended{id, std::move(outcome)});
          });
    } catch (...) {
      answer(id, failure({.message = "the model failed: " +
                                     text_of(std::current_exception())}));
    }
  }

  void free_slot(request& ended) {
    if (!std::exchange(ended.in_flight, std::nullopt))
      return;
    auto& own = lanes_.at(ended.asked.budget.get());
    --in_flight_;
    --own.in_flight;
    own.reserved = own.reserved - ended.reserved;
    schedule_lane(ended.asked.budget.get());
  }

  void settle(request_id id, model_result outcome) {
    const auto found = requests_.find(id);
    if (found == requests_.end() || !found->second.in_flight)
      return;
    auto& ended = found->second;
    ended.cancel = nullptr;
    if (outcome) {
      ++answers_;
      window_.on_answer(*ended.in_flight);
      outcome->latency = setup_.executor->now() - ended.started;
      charge(ended.asked, *outcome);
      if (auto warning = std::exchange(outcome->warning, {}); !warning.empty())
        ended.asked.events->publish(
            {ended.asked.path, events::warning{std::move(warning)}});
    } else {
      charge(ended.asked, outcome.error());
    }
    auto& usage = outcome ? outcome->usage : outcome.error().usage;
    usage = ended.used += usage;
    if (!outcome && back_off(ended, outcome.error()))
      return;
    answer(id, std::move(outcome));
  }

  /// Schedules a retry, or returns false if the request is not to be retried.
  bool back_off(request& ended, model_failure& failed) {
    if (failed.why.kind != fault::transient ||
        failed.retry_after > longest_wait)
      return false;
    const auto& allowed = ended.asked.retries;
    const bool is_rate_limit = failed.kind == model_error_kind::rate_limit;
    if (is_rate_limit)
      window_.on_refusal(*ended.in_flight, in_flight_, setup_.executor->now(),
                         failed.retry_after, allowed);
    // While the endpoint answers other requests, a 429 is bad luck and does not
    // use up a retry.
    const bool others_got_through =
        std::exchange(ended.answers_at_last_failure, answers_) != answers_;
    const bool forgiven = is_rate_limit && others_got_through &&
                          allowed.max_retries > 0 &&
                          ended.forgiven < most_forgiven;
    if (!forgiven && ended.retries >= allowed.max_retries)
      return false;
    const auto delay = std::max(allowed.delay_after(ended.retries),
                                failed.retry_after.value_or(0ms));
    ++(forgiven ? ended.forgiven : ended.retries);
    free_slot(ended);
    ended.asked.events->publish(
        {ended.asked.path,
         events::retrying{std::move(failed.why.message), delay}});
    ended.cancel = send_after(delay, retry_due{ended.asked.id});
    return true;
  }

  void answer(request_id id, model_result reply) {
    auto held = requests_.extract(id);
    if (!held)
      return;
    auto& ended = held.mapped();
    free_slot(ended);
    if (const auto* run = ended.asked.budget.get();
        --lanes_.at(run).requests == 0)
      lanes_.erase(run);
    if (ended.cancel)
      ended.cancel();
    compat::post(ended.asked.promise.take_client(),
                 model_answered{id, std::move(reply)});
  }

  template <class Message>
  cancellation send_after(std::chrono::nanoseconds delay, Message message) {
    return setup_.executor->after(
        std::chrono::ceil<std::chrono::milliseconds>(delay),
        [self = model_gate_handle{this}, message] {
          compat::post(self, message);
        });
  }

  gate_setup setup_;
  concurrency_window window_;
  cancellation cancel_pause_;
  std::size_t in_flight_ = 0;
  std::uint64_t answers_ = 0;
  std::unordered_map<request_id, request> requests_;
  std::unordered_map<run_key, lane> lanes_;
  std::deque<run_key> scheduled_; ///< May still name runs that have no lane.
  /// The requests that wait for room in an agent's minute. They are kept here
  /// and not in the limiter, since the timer that frees them dies with the
  /// gate.
  std::unordered_map<std::shared_ptr<rpm_limiter>, std::vector<request_id>>
      held_back_;
  std::string cause_of_death_; ///< Empty unless an exception ended the gate.
};

void spawn_gate(caf::actor_system& system, const gate_setup& setup) {
  if (const auto slot = setup.slot.lock())
    slot->install(system.spawn<model_gate_actor, caf::lazy_init>(setup));
}

} // namespace

std::shared_ptr<const gate_slot>
start_model_gate(caf::actor_system& system, std::shared_ptr<executor> executor,
                 std::size_t most_in_flight) {
  auto slot = std::make_shared<gate_slot>();
  spawn_gate(system, {std::move(executor), most_in_flight, slot});
  return slot;
}

} // namespace troupe::core
