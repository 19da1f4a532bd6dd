#include "providers/sandboxes/workspace_sync.hpp"

#include <fmt/format.h>

#include "messages/text/command_text.hpp"
#include "messages/text/shell_text.hpp"
#include "messages/text/text.hpp"
#include "messages/values/overloaded.hpp"
#include "providers/sandboxes/path_guard.hpp"
#include "providers/workspace/workspace_lifecycle.hpp"

namespace troupe::core {
namespace {

/// A step's tickets begin above this, so ours cannot meet them.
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

/// Nothing else would catch what this thread throws, as for a missing libgit2.
template <class Work>
auto guarded(Work work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::exception& why) {
    return fail(why.what());
  }
}

/// The overrides may be called on any thread. The rest is one story, told on a
/// thread of its own so that it may wait. Ordinary calls never meet that
/// thread.
class staged_session final
    : public sandbox_session,
      public std::enable_shared_from_this<staged_session> {
public:
  staged_session(std::shared_ptr<sandbox_provider> provider, workspace_is where,
                 sandbox_spec spec, sandbox_provider::listener tell)
      : provider_(std::move(provider)), where_(where), spec_(std::move(spec)),
        tell_(std::move(tell)) {}

  void submit(request_id id, sandbox_call call) override {
    const auto& settings = spec_.settings;
    if (auto* bridge = std::get_if<cross_bridge>(&call))
      return inbox_.push(crossing{id, std::move(*bridge)});
    if (const auto* command = std::get_if<run_command>(&call);
        command && settings.guards_paths == true)
      if (const auto path =
              path_outside(*command, where_ == workspace_is::the_project
                                         ? settings.project.native()
                                         : settings.workdir))
        return tell_(calls_answered{
            {{id, fail(fmt::format("the command names {}, which is outside the "
                                   "workspace, and command_policy is workdir",
                                   excerpt(*path)))}}});
    inner_->submit(id, std::move(call));
  }

  void cancel(request_id id) override { inner_->cancel(id); }

  void release() override {
    releasing_ = true;
    inbox_.push(std::monostate{});
  }

  void run() {
    if (const auto prepared = guarded([this] { return prepare(); });
        !prepared) {
      tell_(sandbox_failed{prepared.error().message});
    } else {
      tell_(*ready_);
      serve_crossings();
    }
    wait_until([this] { return releasing_.load(); });
    tell_(conclude());
  }

private:
  struct crossing {
    request_id id = 0;
    cross_bridge call;
  };

  result<void> prepare() {
    if (auto seeded = await_the_base().and_then(
            [&] { return project_.seed(releasing_); });
        !seeded)
      return seeded;
    if (spec_.only_to_collect && where_ != workspace_is::served)
      return fail("no sandbox is needed");
    inner_ = provider_->provision(
        spec_, [weak = weak_from_this()](sandbox_update update) {
          if (const auto self = weak.lock())
            self->sort_out(std::move(update));
        });
    wait_until([this] {
      return ready_ || lost_ || (releasing_ && !spec_.only_to_collect);
    });
    if (!ready_)
      return fail(lost_.value_or("cancelled"));
    auto done = project_.send_to(remote_, releasing_);
    for (const auto& command : setup_commands(spec_.settings))
      if (done && !spec_.only_to_collect)
        done = set_up(command);
    return done.and_then(
        [&] { return project_.after_setup(remote_, releasing_); });
  }

  result<void> await_the_base() {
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
    tell_(sandbox_progress{"setup: " + excerpt(command)});
    const auto limit = std::max(spec_.settings.timeout, least_setup_time);
    const auto reply = ask(
        run_command{.script = command,
                    .time_limit_ms = static_cast<std::uint64_t>(limit.count()),
                    .keep_out = shown,
                    .keep_err = shown});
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

  void serve_crossings() {
    for (;;) {
      wait_until([this] { return releasing_ || !crossings_.empty(); });
      if (releasing_)
        return;
      const auto next = std::move(crossings_.front());
      crossings_.pop_front();
      tell_(calls_answered{{{next.id, guarded([&] {
                               return project_.cross(next.call, remote_,
                                                     releasing_);
                             })}}});
    }
  }

  sandbox_released conclude() {
    project_.take_back(remote_);
    if (inner_) {
      inner_->release();
      wait_until([this] { return released_.has_value(); });
    }
    auto report = released_.value_or(sandbox_released{});
    const auto finished = guarded([&]() -> result<void> {
      project_.finish(report);
      return {};
    });
    if (!finished)
      report.failure = finished.error().message;
    return report;
  }

  /// One call of our own. A release cuts a command short.
  sandbox_reply ask(sandbox_call call) {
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

  /// On the provider's thread: passes on what is the caller's, and keeps ours.
  void sort_out(sandbox_update update) {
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
      return replies.empty() ? void() : tell_(std::move(update));
    }
    if (std::holds_alternative<sandbox_progress>(update) ||
        std::holds_alternative<sandbox_stop_requested>(update) ||
        std::holds_alternative<sandbox_failed>(update))
      tell_(update);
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
              [](std::monostate) {},
              [&](crossing& asked) { crossings_.push_back(std::move(asked)); },
              [&](sandbox_reply& reply) { reply_ = std::move(reply); },
              [&](sandbox_update& update) { std::visit(on_update, update); },
          },
          next);
    }
  }

  std::shared_ptr<sandbox_provider> provider_;
  workspace_is where_;
  sandbox_spec spec_;
  sandbox_provider::listener tell_;
  project project_{spec_, where_};
  sandbox_tree remote_{
      [this](sandbox_call call) { return ask(std::move(call)); }};
  std::shared_ptr<sandbox_session> inner_;
  std::atomic<bool> releasing_ = false;
  io::inbox<
      std::variant<std::monostate, crossing, sandbox_reply, sandbox_update>>
      inbox_;
  std::deque<crossing> crossings_;
  std::optional<sandbox_reply> reply_;
  std::optional<sandbox_ready> ready_;
  std::optional<std::string> lost_;
  std::optional<sandbox_released> released_;
};

class staged_provider final : public sandbox_provider {
public:
  staged_provider(io::event_loop& loop, std::shared_ptr<sandbox_provider> inner,
                  workspace_is where)
      : loop_(loop), inner_(std::move(inner)), where_(where) {}

  std::shared_ptr<sandbox_session> provision(sandbox_spec spec,
                                             listener tell) override {
    if (!spec.only_to_collect && !spec.may_fork &&
        !(spec.disposable && where_ == workspace_is::the_run_s_folder) &&
        !needs_staging(spec.settings))
      return inner_->provision(std::move(spec), std::move(tell));
    auto session = std::make_shared<staged_session>(
        inner_, where_, std::move(spec), std::move(tell));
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
  bool needs_staging(const sandbox_settings& settings) const {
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
staged(io::event_loop& loop, std::shared_ptr<sandbox_provider> inner,
       workspace_is where) {
  return std::make_shared<staged_provider>(loop, std::move(inner), where);
}

} // namespace troupe::core
