#include "providers/sandboxes/workspace_sync.hpp"

#include <unordered_map>

#include <fmt/format.h>

#include "messages/text/command_text.hpp"
#include "messages/text/shell_text.hpp"
#include "messages/text/text.hpp"
#include "messages/values/overloaded.hpp"
#include "providers/sandboxes/guarded.hpp"
#include "providers/sandboxes/path_guard.hpp"
#include "providers/workspace/workspace_lifecycle.hpp"

namespace troupe::core {
namespace {

/// The id of the session's own calls. Steps' request ids begin above it.
constexpr request_id own_request_id = 1;

constexpr std::chrono::milliseconds least_setup_time = std::chrono::minutes{30};

std::vector<std::string> setup_commands(const sandbox_settings& settings) {
  std::vector<std::string> all;
  const auto install = [&](std::string command,
                           const std::vector<std::string>& packages) {
    for (const auto& name : packages)
      command += " " + shell_quoted(name);
    if (!packages.empty())
      all.push_back(std::move(command));
  };
  install("[ -w /usr ] || ! command -v sudo >/dev/null || root='sudo -n -E'; "
          "$root apt-get update -qq && $root "
          "apt-get install -y -qq --no-install-recommends",
          settings.apt);
  install("python3 -m pip install --quiet --disable-pip-version-check",
          settings.pip);
  install("npm install --global --no-fund --no-audit", settings.npm);
  all.insert(all.end(), settings.setup.begin(), settings.setup.end());
  return all;
}

/// Wraps a provider's session. Everything that waits, from seeding to copying
/// back, happens in `run`, on a thread of the session's own. Ordinary calls go
/// straight to the inner session, and never meet that thread.
class syncing_session final
    : public sandbox_session,
      public std::enable_shared_from_this<syncing_session> {
public:
  syncing_session(io::event_loop& loop,
                  std::shared_ptr<sandbox_provider> provider,
                  workspace_is where, sandbox_spec spec,
                  sandbox_provider::listener notify)
      : loop_(loop), provider_(std::move(provider)), where_(where),
        spec_(std::move(spec)), notify_(std::move(notify)) {}

  void submit(request_id id, sandbox_call call) override {
    if (auto* on_host = std::get_if<host_call>(&call))
      return submit_host_call(id, std::move(*on_host));
    if (!guards_paths())
      return inner_->submit(id, std::move(call));
    // The path guard looks at the host's disk, which a scheduler thread must
    // not. Every call and cancel takes this detour, to stay in order.
    loop_.post(
        [self = shared_from_this(), id, call = std::move(call)]() mutable {
          self->submit_if_inside(id, std::move(call));
        });
  }

  void cancel(request_id id) override {
    if (const auto found = stop_flags_.find(id); found != stop_flags_.end()) {
      *found->second = true;
      inbox_.push(wake_up{});
    } else if (guards_paths()) {
      loop_.post([inner = inner_, id] { inner->cancel(id); });
    } else {
      inner_->cancel(id);
    }
  }

  void release() override {
    releasing_ = true;
    for (const auto& [id, stop] : stop_flags_)
      *stop = true;
    inbox_.push(wake_up{});
  }

  void run() {
    if (const auto prepared = guarded([this] { return prepare(); });
        !prepared) {
      notify_(sandbox_failed{prepared.error().message});
    } else {
      notify_(*ready_);
      serve_host_calls();
    }
    wait_until([this] { return releasing_.load(); });
    notify_(conclude());
  }

private:
  using stop_flag = std::shared_ptr<std::atomic<bool>>;

  struct queued_call {
    request_id id = 0;
    host_call call;
    stop_flag stop;
  };

  /// Makes the session's thread look at the flags again.
  struct wake_up {};

  bool guards_paths() const { return spec_.settings.guards_paths == true; }

  void submit_host_call(request_id id, host_call call) {
    // A flag that only this map holds belongs to a call that was answered.
    std::erase_if(stop_flags_, [](const auto& each) {
      return each.second.use_count() == 1;
    });
    auto stop = stop_flags_[id] = std::make_shared<std::atomic<bool>>(false);
    inbox_.push(queued_call{id, std::move(call), std::move(stop)});
  }

  void submit_if_inside(request_id id, sandbox_call call) {
    const auto& settings = spec_.settings;
    const auto submitted = guarded([&]() -> result<void> {
      if (const auto path =
              path_outside(call, where_ == workspace_is::the_project
                                     ? settings.project.native()
                                     : settings.workdir))
        return fail(fmt::format("the command names {}, which is outside the "
                                "workspace, and command_policy is workdir",
                                excerpt(*path)));
      inner_->submit(id, std::move(call));
      return {};
    });
    if (!submitted)
      answer(id, fail(submitted.error()));
  }

  void answer(request_id id, sandbox_reply reply) {
    notify_(calls_answered{{{id, std::move(reply)}}});
  }

  result<void> prepare() {
    if (auto seeded = await_branch_base().and_then(
            [&] { return files_.seed(releasing_); });
        !seeded)
      return seeded;
    if (spec_.only_to_collect && where_ != workspace_is::served)
      return fail("no sandbox is needed");
    inner_ = provider_->provision(
        spec_, [weak = weak_from_this()](sandbox_update update) {
          if (const auto self = weak.lock())
            self->route_update(std::move(update));
        });
    wait_until([this] {
      return ready_ || lost_ || (releasing_ && !spec_.only_to_collect);
    });
    if (!ready_)
      return fail(lost_.value_or("cancelled"));
    auto done = files_.send_to(remote_, releasing_);
    for (const auto& command : setup_commands(spec_.settings))
      if (done && !spec_.only_to_collect)
        done = set_up(command);
    return done.and_then(
        [&] { return files_.after_setup(remote_, releasing_); });
  }

  result<void> await_branch_base() {
    if (!spec_.origin)
      return {};
    std::exchange(spec_.origin->when_copied, nullptr)(
        [weak = weak_from_this()](const result<void>& copied) {
          if (const auto self = weak.lock())
            self->inbox_.push(
                copied.map([]() -> sandbox_answer { return listing{}; }));
        });
    wait_until([this] { return reply_ || releasing_; });
    if (!reply_)
      return fail("cancelled", fault::cancelled);
    return reply_->map([](const sandbox_answer&) {});
  }

  result<void> set_up(const std::string& command) {
    constexpr std::size_t shown = 4096;
    notify_(sandbox_progress{"setup: " + excerpt(command)});
    const auto limit = std::max(spec_.settings.timeout, least_setup_time);
    const auto reply = call_inner(run_command{
        .script = command,
        .time_limit_ms = static_cast<std::uint64_t>(limit.count()),
        .keep_out = shown,
        .keep_err = shown,
        .shell = spec_.settings.named.get<std::string>("shell").value_or("")});
    if (!reply)
      return fail(reply.error());
    const auto& outcome = std::get<command_outcome>(*reply);
    if (succeeded(outcome))
      return {};
    return fail(
        fmt::format("the sandbox's setup failed ({}): {}\n{}",
                    describe_ending(outcome), excerpt(command),
                    trim(readable_output(outcome.out, outcome.err, shown))));
  }

  void serve_host_calls() {
    for (;;) {
      wait_until([this] { return releasing_ || !queued_.empty(); });
      if (releasing_)
        return;
      const auto next = std::move(queued_.front());
      queued_.pop_front();
      answer(next.id, guarded([&]() -> sandbox_reply {
               if (*next.stop)
                 return fail("cancelled", fault::cancelled);
               return files_.perform(next.call, remote_, *next.stop);
             }));
    }
  }

  /// Answers cancelled calls at once, however long the call ahead of them
  /// takes.
  void drop_cancelled_calls() {
    std::erase_if(queued_, [this](const queued_call& each) {
      const bool is_cancelled = *each.stop && !releasing_;
      if (is_cancelled)
        answer(each.id, fail("cancelled", fault::cancelled));
      return is_cancelled;
    });
  }

  /// Each stage is guarded alone, so that a failed stage skips no later one.
  sandbox_released conclude() {
    if (const auto taken = guarded([this] { files_.take_back(remote_); });
        !taken)
      files_.note_failed_take_back(taken.error());
    auto report = release_inner();
    const auto warnings = std::exchange(report.warnings, {});
    if (const auto finished = guarded([&] { files_.finish(report); });
        !finished)
      report.failure = finished.error().message;
    report.warnings.insert(report.warnings.end(), warnings.begin(),
                           warnings.end());
    return report;
  }

  sandbox_released release_inner() {
    if (!inner_)
      return {};
    if (const auto asked = guarded([this] { inner_->release(); }); !asked)
      return {.unconfirmed = fmt::format("sandbox {} may still exist: {}",
                                         spec_.name, asked.error().message)};
    wait_until([this] { return released_.has_value(); });
    return released_.value_or(sandbox_released{});
  }

  /// Makes one call of the session's own, and waits for the answer. A release
  /// cancels the call if it is a command.
  sandbox_reply call_inner(sandbox_call call) {
    const bool is_command = std::holds_alternative<run_command>(call);
    reply_.reset();
    if (!lost_)
      inner_->submit(own_request_id, std::move(call));
    wait_until([&] { return reply_ || lost_ || (is_command && releasing_); });
    if (!reply_ && !lost_)
      inner_->cancel(own_request_id);
    wait_until([this] { return reply_ || lost_; });
    return reply_ ? std::move(*reply_) : fail(*lost_, fault::sandbox_lost);
  }

  /// Runs on the provider's thread. Passes on the updates that are for the
  /// caller, and queues those that are for the session's thread.
  void route_update(sandbox_update update) {
    if (auto* answers = std::get_if<calls_answered>(&update)) {
      auto& replies = answers->replies;
      const auto ours =
          std::find_if(replies.begin(), replies.end(), [](const auto& reply) {
            return reply.first == own_request_id;
          });
      if (ours != replies.end()) {
        inbox_.push(std::move(ours->second));
        replies.erase(ours);
      }
      return replies.empty() ? void() : notify_(std::move(update));
    }
    if (std::holds_alternative<sandbox_progress>(update) ||
        std::holds_alternative<sandbox_stop_requested>(update) ||
        std::holds_alternative<sandbox_failed>(update))
      notify_(update);
    inbox_.push(std::move(update));
  }

  template <class Done>
  void wait_until(Done done) {
    const overloaded on_update{
        [this](sandbox_ready& update) { ready_ = std::move(update); },
        [this](sandbox_failed& update) { lost_ = std::move(update.why); },
        [this](sandbox_released& update) { released_ = std::move(update); },
        [](auto&) {},
    };
    while (!done()) {
      auto next = inbox_.take();
      std::visit(
          overloaded{
              [&](wake_up) { drop_cancelled_calls(); },
              [&](queued_call& call) { queued_.push_back(std::move(call)); },
              [&](sandbox_reply& reply) { reply_ = std::move(reply); },
              [&](sandbox_update& update) { std::visit(on_update, update); },
          },
          next);
    }
  }

  io::event_loop& loop_;
  std::shared_ptr<sandbox_provider> provider_;
  workspace_is where_;
  sandbox_spec spec_;
  sandbox_provider::listener notify_;
  workspace_lifecycle files_{spec_, where_};
  sandbox_tree remote_{
      [this](sandbox_call call) { return call_inner(std::move(call)); }};
  std::shared_ptr<sandbox_session> inner_;
  std::atomic<bool> releasing_ = false;
  io::inbox<std::variant<wake_up, queued_call, sandbox_reply, sandbox_update>>
      inbox_;
  /// One flag for each host call. Only the session's caller uses this map.
  std::unordered_map<request_id, stop_flag> stop_flags_;
  std::deque<queued_call> queued_;
  std::optional<sandbox_reply> reply_;
  std::optional<sandbox_ready> ready_;
  std::optional<std::string> lost_;
  std::optional<sandbox_released> released_;
};

class syncing_provider final : public sandbox_provider {
public:
  syncing_provider(io::event_loop& loop,
                   std::shared_ptr<sandbox_provider> inner, workspace_is where)
      : loop_(loop), inner_(std::move(inner)), where_(where) {}

  std::shared_ptr<sandbox_session> provision(sandbox_spec spec,
                                             listener notify) override {
    if (!spec.only_to_collect && !spec.may_fork &&
        !(spec.disposable && where_ == workspace_is::the_run_s_folder) &&
        !needs_sync(spec.settings))
      return inner_->provision(std::move(spec), std::move(notify));
    auto session = std::make_shared<syncing_session>(
        loop_, inner_, where_, std::move(spec), std::move(notify));
    loop_.run_apart([session] { session->run(); });
    return session;
  }

  result<void> can_provision(const sandbox_spec& spec) const override {
    if (auto can = inner_->can_provision(spec); !can)
      return can;
    const auto& settings = spec.settings;
    const auto folder = where_ == workspace_is::the_project
                            ? settings.project
                            : spec.folder / "workspace";
    if (spec.earlier == earlier_sandbox::none || !settings.workdir.empty() ||
        where_ == workspace_is::served)
      return {};
    if (std::error_code ignored; !spec.origin && !is_directory(folder, ignored))
      return fail(fmt::format("cannot resume: the run's workspace, {}, is gone",
                              folder.string()));
    if (where_ == workspace_is::elsewhere &&
        spec.earlier == earlier_sandbox::abandoned)
      return fail(fmt::format(
          "cannot resume: the workspace was on another machine, and its "
          "sandbox ended before its changes were copied back{}",
          settings.host.empty() ? "" : "; a 'workdir' would have kept them"));
    return {};
  }

private:
  bool needs_sync(const sandbox_settings& settings) const {
    return where_ == workspace_is::elsewhere || settings.guards_paths == true ||
           !settings.seed_from.empty() || !settings.files.empty() ||
           !settings.collect.empty() || !setup_commands(settings).empty() ||
           (where_ != workspace_is::the_project && !settings.project.empty());
  }

  io::event_loop& loop_;
  std::shared_ptr<sandbox_provider> inner_;
  workspace_is where_;
};

} // namespace

std::shared_ptr<sandbox_provider>
with_workspace_sync(io::event_loop& loop,
                    std::shared_ptr<sandbox_provider> inner,
                    workspace_is where) {
  return std::make_shared<syncing_provider>(loop, std::move(inner), where);
}

} // namespace troupe::core
