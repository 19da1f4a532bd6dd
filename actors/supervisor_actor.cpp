#include "actors/supervisor_actor.hpp"

#include <algorithm>
#include <unordered_set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "actors/base/step_actor.hpp"
#include "actors/sandbox/sandbox_actor.hpp"
#include "flows/sandbox_template.hpp"
#include "messages/text/exception_text.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

/// How long the steps get to stop before their sandboxes are closed anyway.
constexpr std::chrono::seconds time_to_stop{2};

constexpr std::size_t most_warnings = 1000;

/// Owns one run's root step, sandboxes, hosted sessions and tool servers.
///
///   running --cancel, or a sandbox's actor dies--> stopping
///      |                                              |
///      +--root answers--> releasing <--root answers, or is overdue
///                             +--every sandbox is gone--> answered
class supervisor_actor final : public compat::fair_actor<supervisor_handle> {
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
      answer_if_released();
    }
    return {
        [this](cancel_run) { stop(status::cancelled, "cancelled"); },
        [this](abort_run& abort) {
          stop(status::failed, std::move(abort.why));
        },
        [this](server_stopped stopped) {
          servers_.erase(stopped.server);
          answer_if_released();
        },
        [this](hosted_sessions_ended& ended) {
          if (std::exchange(awaits_hosted_sessions_, false))
            add_to_result(ended.report);
          answer_if_released();
        },
        [this](warn_user& warning) { warn(warning.path, warning.message); },
        [this](stop_overdue) { stop_waiting_for_steps(); },
        [this](extend_stop) {
          finally_ends_ = plan_->executor->now() + time_for_finally;
          if (phase_ == phase::stopping)
            set_deadline(time_to_stop + time_for_finally, stop_overdue{});
        },
        [this](step_done& done) { on_root_done(done.outcome); },
        [this](sandbox_closed& closed) { on_sandbox_closed(closed); },
        [this](branch_sandbox_spawned& spawned) {
          const auto id = spawned.sandbox->id();
          branch_sandboxes_.emplace(id, std::move(spawned));
        },
        [this](const find_sandbox& asked) {
          asked.then.answer(sandbox_named(asked.item));
        },
    };
  }

  void on_exit() override {
    taking_commands_.reset();
    branch_sandboxes_.clear();
    if (root_)
      compat::post(std::exchange(root_, {}), stop_step{});
    if (cancel_deadline_)
      cancel_deadline_();
    if (phase_ != phase::releasing)
      for (const auto& server : plan_->servers)
        server.second->stop([] {});
    if (phase_ != phase::releasing && plan_->hosted_sessions)
      plan_->hosted_sessions->stop(
          [executor = plan_->executor](const auto&) {});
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
    if (plan_->hosted_sessions)
      plan_->hosted_sessions->on_stop_request([self] {
        compat::post(self, abort_run{"its hosted sessions were ended from "
                                     "outside the run, by troupe stop"});
      });
    const std::string no_path;
    core::checkpoints checkpoints;
    checkpoints.attach(*plan_, no_path, true);
    bindings defined;
    auto context = open_flow(
        *plan_->flow, variables{}.with(plan_->options.variables),
        plan_->options.input,
        [this](const std::string& message) { warn("", message); }, defined,
        &checkpoints);
    spawn_sandboxes(context);
    if (plan_->take_commands)
      taking_commands_ = plan_->take_commands([self](const std::string& item,
                                                     auto then) {
        compat::post(
            self, find_sandbox{item, callback_promise<sandbox_handle>{
                                         [then](result<sandbox_handle> found) {
                                           then(std::move(found).map(port_of));
                                         }}});
      });
    context.history = plan_->options.history;
    root_ = spawn_step(system(), {plan_, plan_->flow->body.get()});
    compat::post(root_, start_step{std::move(context), "", self});
  }

  void spawn_sandboxes(const step_context& opening) {
    plan_->opening = opening;
    plan_->opening.builtins = nullptr;
    for (std::size_t at = 0; at < plan_->placements.size(); ++at) {
      auto& placed = plan_->placements[at];
      const auto& place = plan_->map.placements[at];
      if (placed.is_lent || place.is_per_item)
        continue;
      if (!placed.texts_with_holes.empty()) {
        auto filled = filled_in(
            place.asked->settings, placed.spec.settings,
            {opening,
             {},
             opening,
             placed.host_variables,
             plan_->options.launch_directory,
             [this](const std::string& message) { warn("", message); }});
        if (!filled)
          throw std::runtime_error{filled.error().message};
        placed.spec.settings = std::move(*filled);
      }
      auto& sandbox = placed.sandbox;
      sandbox = spawn_sandbox(system(), {.provider = placed.provider,
                                         .spec = placed.spec,
                                         .events = plan_->options.events,
                                         .owner = supervisor_handle{this},
                                         .executor = plan_->executor});
      plan_->sandbox_lifetimes.push_back(exit_when_unused(sandbox));
      sandboxes_.insert(sandbox->id());
    }
  }

  result<sandbox_handle> sandbox_named(const std::string& item) const {
    std::map<std::string, sandbox_handle> all;
    for (std::size_t at = 0; at < plan_->placements.size(); ++at)
      if (const auto& sandbox = plan_->placements[at].sandbox)
        all.emplace(at == 0 ? "" : plan_->map.placements[at].name, sandbox);
    for (const auto& each : branch_sandboxes_)
      all.emplace(each.second.item, each.second.sandbox);
    if (const auto found = all.find(item); found != all.end())
      return found->second;
    all.erase("");
    std::vector<std::string> names;
    std::vector<std::string> fitting;
    for (const auto& each : all)
      (each.first.ends_with("-" + item) ? fitting : names)
          .push_back(each.first);
    if (fitting.size() == 1)
      return all.at(fitting.front());
    const auto listed = excerpt(
        fmt::to_string(fmt::join(fitting.empty() ? names : fitting, ", ")),
        400);
    return fail(
        !fitting.empty()
            ? fmt::format("several steps have an item {}; name one of: {}",
                          item, listed)
            : fmt::format("{}{}{}",
                          item.empty()
                              ? "the run has no shared sandbox"
                              : fmt::format("no branch '{}' with a sandbox of "
                                            "its own is running",
                                            excerpt(item)),
                          listed.empty() ? "" : "; --item can name: ", listed));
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
    // A `finally` whose step was cancelled earlier will not ask for time again.
    const auto now = plan_->executor->now();
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(
        std::max(finally_ends_.value_or(now), now) - now);
    set_deadline(time_to_stop + left, stop_overdue{});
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
    result_.items = outcome.items;
    if (phase_ == phase::running && outcome.state == status::waiting) {
      result_.state = status::waiting;
      result_.waiting = outcome.questions;
    } else if (phase_ == phase::running) {
      result_.state =
          outcome.stops_the_flow() ? status::failed : status::succeeded;
      if (outcome.stops_the_flow())
        result_.error = outcome.why.message;
      else if (outcome.output.text)
        result_.output = text_of(outcome.output.text);
      history_ = outcome.history;
    }
    stop_waiting_for_steps();
  }

  void stop_waiting_for_steps() {
    awaits_root_ = false;
    release();
    answer_if_released();
  }

  void release() {
    if (std::exchange(phase_, phase::releasing) == phase::releasing)
      return;
    for (const auto& each : plan_->servers) {
      auto* server = each.second.get();
      servers_.insert(server);
      server->stop([self = supervisor_handle{this}, server] {
        compat::post(self, server_stopped{server});
      });
    }
    if (plan_->hosted_sessions) {
      awaits_hosted_sessions_ = true;
      // The callback holds the executor, so that the engine waits for the
      // sessions even if this actor is killed.
      plan_->hosted_sessions->stop(
          [self = supervisor_handle{this},
           executor = plan_->executor](const auto& report) {
            compat::post(self, hosted_sessions_ended{report});
          });
    }
    for (const auto& placed : plan_->placements)
      if (placed.sandbox && !placed.is_lent)
        compat::post(placed.sandbox, close_sandbox{});
  }

  void on_sandbox_closed(const sandbox_closed& closed) {
    if (sandboxes_.erase(closed.sandbox) > 0)
      add_to_result(closed.report);
    else if (branch_sandboxes_.erase(closed.sandbox) > 0)
      on_branch_sandbox_closed(closed.report);
    answer_if_released();
  }

  void on_branch_sandbox_closed(const sandbox_released& report) {
    // The forking step handles the rest of the report.
    add_to_result(
        {.unconfirmed = report.unconfirmed, .warnings = report.warnings});
    if (report.artifacts)
      result_.artifacts = plan_->placements.front().spec.artifacts;
    // A forking step waits for its branches' sandboxes, which may be why the
    // root is overdue. The root gets its time again, so that the steps publish
    // their endings before the run does.
    if (phase_ == phase::releasing && root_ && branch_sandboxes_.empty()) {
      awaits_root_ = true;
      set_deadline(time_to_stop, stop_overdue{});
    }
  }

  void add_to_result(const sandbox_released& report) {
    if (report.unconfirmed)
      result_.unreleased.push_back(*report.unconfirmed);
    for (const auto& message : report.warnings)
      warn("", message);
    if (report.failure && (result_.state == status::succeeded ||
                           result_.state == status::waiting)) {
      result_.waiting.clear();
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
  }

  void answer_if_released() {
    if (phase_ == phase::releasing && sandboxes_.empty() &&
        branch_sandboxes_.empty() && servers_.empty() &&
        !awaits_hosted_sessions_ && !awaits_root_) {
      answer();
      quit();
    }
  }

  void answer() {
    taking_commands_.reset();
    result_.run = plan_->options.id;
    const auto& resumed = plan_->options.resumed;
    result_.replies_reused =
        plan_->replies_reused + (resumed ? resumed->replies_reused : 0);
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
    if (const auto& budget = *plan_->budget;
        result_.state == status::succeeded && budget.cost_limit &&
        budget.cost > *budget.cost_limit)
      warn("", fmt::format("the last replies took the run past its budget: it "
                           "cost ${:g}, and --max-cost is {:g}",
                           budget.cost.load(), *budget.cost_limit));
    publish({.body = events::run_finished{result_}});
    if (result_.state == status::succeeded && history_)
      result_.history = std::make_shared<const history>(std::move(*history_));
    std::exchange(answer_, nullptr)(std::move(result_));
  }

  void publish(event happened) {
    plan_->options.events->publish(std::move(happened));
  }

  std::shared_ptr<run_plan> plan_;
  std::function<void(run_result)> answer_;
  phase phase_ = phase::running;
  step_handle root_;
  // What the answer still waits for. Each thing is kept by its identity, so a
  // report that comes twice cannot stand in for another's.
  std::unordered_set<caf::actor_id> sandboxes_;
  std::unordered_map<caf::actor_id, branch_sandbox_spawned> branch_sandboxes_;
  std::unordered_set<const tool_server*> servers_;
  bool awaits_hosted_sessions_ = false;
  bool awaits_root_ = false;
  cancellation cancel_deadline_;
  std::shared_ptr<void> taking_commands_;
  /// When the time of the latest `finally` of a cancelled step is up.
  std::optional<std::chrono::steady_clock::time_point> finally_ends_;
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
