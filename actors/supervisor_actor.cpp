#include "actors/supervisor_actor.hpp"

#include <unordered_set>

#include <fmt/format.h>

#include "actors/base/fair_actor.hpp"
#include "actors/base/step_actor.hpp"
#include "actors/sandbox/sandbox_actor.hpp"
#include "messages/text/exception_text.hpp"

namespace troupe::core {
namespace {

/// How long steps have to stop before their sandboxes are closed under them.
constexpr std::chrono::seconds time_to_stop{2};

constexpr std::size_t most_warnings = 1000;

/// Owns one run's root step, sandboxes, hosted sessions and tool servers.
///
///   running --cancel, or a sandbox's actor dies--> stopping
///      |                                              |
///      +--root answers--> releasing <--root answers, or is overdue
///                             +--every sandbox is gone--> answered
class supervisor_actor final : public fair_actor<supervisor_handle> {
public:
  supervisor_actor(caf::actor_config& config, std::shared_ptr<run_plan> plan,
                   std::function<void(run_result)> answer)
      : fair_actor(config), plan_(std::move(plan)), answer_(std::move(answer)) {
  }

  behavior_type make_behavior() override {
    compat::on_exception(*this, [this](const std::exception_ptr& thrown) {
      result_.error = text_of(thrown);
    });
    try {
      start();
    } catch (...) {
      result_.error = text_of(std::current_exception());
      release();
    }
    return {
        [this](cancel_run) { stop(status::cancelled, "cancelled"); },
        [this](abort_run& abort) {
          stop(status::failed, std::move(abort.why));
        },
        [this](server_stopped) {
          --servers_left_;
          answer_if_released();
        },
        [this](warn_user& warning) { warn(warning.path, warning.message); },
        [this](stop_overdue) { release(); },
        [this](step_done& done) { on_root_done(done.outcome); },
        [this](sandbox_closed& closed) { on_closed(closed.report); },
        [this](branch_opened) { ++sandboxes_left_; },
    };
  }

  void on_exit() override {
    if (root_)
      compat::post(std::exchange(root_, {}), stop_step{});
    if (cancel_deadline_)
      cancel_deadline_();
    if (phase_ != phase::releasing)
      for (const auto& server : plan_->servers)
        server.second->stop([] {});
    if (phase_ != phase::releasing && plan_->loops)
      plan_->loops->stop([executor = plan_->executor](const auto&) {});
    if (answer_) {
      result_.state = status::failed;
      if (result_.error.empty())
        result_.error = "the run's supervisor was killed";
      answer();
    }
    plan_.reset();
  }

private:
  enum class phase : std::uint8_t { running, stopping, releasing };

  void start() {
    const supervisor_handle self{this};
    plan_->supervisor = self;
    publish({.body = events::run_started{plan_->options.id, plan_->flow->name,
                                         plan_->options.resumed != nullptr}});
    for (const auto& message : plan_->options.warnings)
      warn("", message);
    if (const auto limit = plan_->options.timeout)
      set_deadline(*limit, abort_run{fmt::format(
                               "the run passed its --timeout of {:g} s",
                               std::chrono::duration<double>{*limit}.count())});
    for (auto& place : plan_->placements) {
      if (place.is_lent)
        continue;
      auto& sandbox = place.sandbox;
      sandbox = spawn_sandbox(system(), {.provider = place.provider,
                                         .spec = place.spec,
                                         .events = plan_->options.events,
                                         .owner = self,
                                         .executor = plan_->executor});
      plan_->actors_in_use.push_back(ends_with_its_users(sandbox));
      ++sandboxes_left_;
      compat::watch(*this, sandbox, [this](const auto&) { on_sandbox_down(); });
    }
    if (plan_->loops)
      plan_->loops->on_stop_request([self] {
        compat::post(self, abort_run{"its hosted sessions were ended from "
                                     "outside the run, by troupe stop"});
      });
    const std::string no_path;
    core::checkpoints checkpoints;
    checkpoints.open(*plan_, no_path, true);
    bindings defined;
    auto context = open_flow(
        *plan_->flow, variables{}.with(plan_->options.variables),
        plan_->options.input,
        [this](const std::string& message) { warn("", message); }, defined,
        &checkpoints);
    context.history = plan_->options.history;
    root_ = spawn_step(system(), {plan_, plan_->flow->body.get()});
    compat::post(root_, start_step{std::move(context), "", self});
  }

  void warn(const std::string& path, const std::string& message) {
    if (warned_.size() < most_warnings && warned_.insert(message).second)
      publish({path, events::warning{message}});
  }

  void stop(status state, std::string why) {
    if (phase_ != phase::running)
      return;
    phase_ = phase::stopping;
    result_.state = state;
    result_.error = std::move(why);
    compat::post(root_, stop_step{});
    set_deadline(time_to_stop, stop_overdue{});
  }

  template <class Message>
  void set_deadline(std::chrono::milliseconds delay, Message message) {
    if (cancel_deadline_)
      cancel_deadline_();
    cancel_deadline_ = plan_->executor->after(
        delay, [self = supervisor_handle{this}, message] {
          compat::post(self, message);
        });
  }

  void on_root_done(const step_outcome& outcome) {
    root_ = nullptr;
    if (phase_ == phase::running) {
      result_.state =
          outcome.stops_the_flow() ? status::failed : status::succeeded;
      if (outcome.stops_the_flow())
        result_.error = outcome.why.message;
      else if (outcome.output.text)
        result_.output = text_of(outcome.output.text);
      history_ = outcome.history;
    }
    release();
  }

  void release() {
    if (std::exchange(phase_, phase::releasing) == phase::releasing)
      return;
    servers_left_ = plan_->servers.size();
    for (const auto& server : plan_->servers)
      server.second->stop([self = supervisor_handle{this}] {
        compat::post(self, server_stopped{});
      });
    if (plan_->loops) {
      ++sandboxes_left_;
      // Holding the machine keeps the runtime, even if this actor is killed.
      plan_->loops->stop([self = supervisor_handle{this},
                          executor = plan_->executor](const auto& report) {
        compat::post(self, sandbox_closed{report});
      });
    }
    for (const auto& place : plan_->placements)
      if (place.sandbox && !place.is_lent)
        compat::post(place.sandbox, close_sandbox{});
    answer_if_released();
  }

  void on_closed(const sandbox_released& report) {
    if (report.unconfirmed)
      result_.unreleased.push_back(*report.unconfirmed);
    for (const auto& message : report.warnings)
      warn("", message);
    if (report.failure && result_.state == status::succeeded) {
      result_.state = status::failed;
      result_.error = *report.failure;
      result_.output.clear();
    } else if (report.failure) {
      warn("", *report.failure);
    }
    if (report.unchanged)
      result_.unchanged.push_back(*report.unchanged);
    if (report.artifacts)
      result_.artifacts = report.artifacts;
    if (report.kept_files)
      result_.kept_files.push_back(*report.kept_files);
    count_a_sandbox_out();
  }

  void on_sandbox_down() {
    stop(status::failed, "a sandbox's actor was killed");
    count_a_sandbox_out();
  }

  void count_a_sandbox_out() {
    sandboxes_left_ -= sandboxes_left_ > 0 ? 1 : 0;
    answer_if_released();
  }

  void answer_if_released() {
    if (phase_ == phase::releasing && sandboxes_left_ + servers_left_ == 0) {
      answer();
      quit();
    }
  }

  void answer() {
    result_.run = plan_->options.id;
    for (const auto& [id, meter] : plan_->meters)
      if (const auto used = meter.reading();
          used.calls + used.tokens.input + used.tokens.output > 0) {
        result_.usage.add(used.tokens, used.calls);
        result_.usage_by_agent[id] = used;
      }
    if (const auto& budget = *plan_->budget;
        result_.state == status::succeeded && budget.limit &&
        budget.spent > *budget.limit)
      warn("", fmt::format("the last replies took the run past its token "
                           "budget: {} used, and --max-tokens-total is {}",
                           budget.spent.load(), *budget.limit));
    if (result_.state == status::succeeded && history_ &&
        plan_->options.keep_history)
      plan_->options.keep_history(*history_);
    publish({.body = events::run_finished{result_}});
    std::exchange(answer_, nullptr)(std::move(result_));
  }

  void publish(event happened) {
    plan_->options.events->publish(std::move(happened));
  }

  std::shared_ptr<run_plan> plan_;
  std::function<void(run_result)> answer_;
  phase phase_ = phase::running;
  step_handle root_;
  std::size_t sandboxes_left_ = 0;
  std::size_t servers_left_ = 0;
  cancellation cancel_deadline_;
  std::unordered_set<std::string> warned_;
  std::optional<history> history_;
  run_result result_;
};

} // namespace

supervisor_handle spawn_supervisor(caf::actor_system& system,
                                   std::shared_ptr<run_plan> plan,
                                   std::function<void(run_result)> answer) {
  return system.spawn<supervisor_actor>(std::move(plan), std::move(answer));
}

} // namespace troupe::core
