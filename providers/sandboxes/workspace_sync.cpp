#include "providers/sandboxes/workspace_sync.hpp"

#include <unordered_map>

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "providers/sandboxes/guarded.hpp"
#include "providers/sandboxes/path_guard.hpp"
#include "providers/sandboxes/preparation.hpp"
#include "providers/workspace/branch_folders.hpp"
#include "providers/workspace/overlay_layer.hpp"

namespace troupe::core {
namespace {

/// Wraps a provider's session. Everything that waits, from seeding to copying
/// back, happens on the session's strand. Ordinary calls go straight to the
/// inner session, and never meet the strand.
class syncing_session final
    : public sandbox_session,
      public std::enable_shared_from_this<syncing_session> {
public:
  syncing_session(io::event_loop& loop,
                  std::shared_ptr<sandbox_provider> provider,
                  workspace_is where, fork_support support, sandbox_spec spec,
                  sandbox_provider::listener notify)
      : loop_(loop), where_(where), support_(std::move(support)),
        spec_(std::move(spec)), notify_(std::move(notify)),
        inner_(strand_, std::move(provider), notify_) {}

  void start() {
    alive_ = shared_from_this();
    keeps_loop_open_ = loop_.hold_open();
    strand_->post([this] {
      preparation_.begin(
          [this](std::string line) {
            notify_(sandbox_progress{std::move(line)});
          },
          [this](const result<void>& prepared) { on_prepared(prepared); });
    });
  }

  void submit(request_id id, sandbox_call call) override {
    if (auto* on_host = std::get_if<host_call>(&call))
      return submit_host_call(id, std::move(*on_host));
    if (!guards_paths())
      return serving_->submit(id, std::move(call));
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
      strand_->post([this] { drop_cancelled_calls(); });
    } else if (guards_paths()) {
      loop_.post([inner = serving_, id] { inner->cancel(id); });
    } else {
      serving_->cancel(id);
    }
  }

  void release() override {
    releasing_ = true;
    for (const auto& [id, stop] : stop_flags_)
      *stop = true;
    strand_->post([] {});
  }

private:
  using stop_flag = std::shared_ptr<std::atomic<bool>>;

  struct queued_call {
    request_id id = 0;
    host_call call;
    stop_flag stop;
  };

  bool guards_paths() const { return spec_.settings.guards_paths == true; }

  void submit_host_call(request_id id, host_call call) {
    // A flag that only this map holds belongs to a call that was answered.
    std::erase_if(stop_flags_, [](const auto& each) {
      return each.second.use_count() == 1;
    });
    auto stop = stop_flags_[id] = std::make_shared<std::atomic<bool>>(false);
    strand_->post([this, next = queued_call{id, std::move(call),
                                            std::move(stop)}]() mutable {
      // A release drops the queue, and would leave the step's folder behind.
      if (std::holds_alternative<discard_merged>(next.call))
        return answer(next.id, guarded([&] {
                        return files_.perform(next.call, inner_.workspace,
                                              *next.stop);
                      }));
      if (std::holds_alternative<save_workspace>(next.call))
        for (auto& earlier : queued_)
          if (std::holds_alternative<save_workspace>(earlier.call))
            *earlier.stop = true; // The later save covers it.
      drop_cancelled_calls();
      queued_.push_back(std::move(next));
    });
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
      serving_->submit(id, std::move(call));
      return {};
    });
    if (!submitted)
      answer(id, fail(submitted.error()));
  }

  void answer(request_id id, sandbox_reply reply) {
    notify_(calls_answered{{{id, std::move(reply)}}});
  }

  void on_prepared(const result<void>& prepared) {
    if (prepared) {
      serving_ = inner_.session();
      inner_.begin_serving();
    } else {
      notify_(sandbox_failed{prepared.error().message});
    }
    await_host_call();
  }

  void await_host_call() {
    strand_->when([this] { return releasing_ || !queued_.empty(); },
                  [this] { releasing_ ? take_back() : serve_host_call(); });
  }

  void serve_host_call() {
    const auto next = std::move(queued_.front());
    queued_.pop_front();
    answer(next.id, guarded([&]() -> sandbox_reply {
             if (*next.stop)
               return fail("cancelled", fault::cancelled);
             if (const auto* fork = std::get_if<fork_workspace>(&next.call))
               return preparation_.fork(*fork->into, *next.stop)
                   .map([]() -> sandbox_answer { return listing{}; });
             return files_.perform(next.call, inner_.workspace, *next.stop);
           }));
    await_host_call();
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

  // Each stage of the end is guarded alone, so that a failed stage skips no
  // later one.

  void take_back() {
    if (const auto taken =
            guarded([this] { files_.take_back(inner_.workspace); });
        !taken)
      files_.note_failed_take_back(taken.error());
    inner_.release();
    strand_->when([this] { return inner_.is_released(); },
                  [this] { conclude(); });
  }

  void conclude() {
    const auto self = std::move(alive_);
    const auto open = std::move(keeps_loop_open_);
    strand_->close();
    auto report = inner_.report();
    const auto warnings = std::exchange(report.warnings, {});
    if (const auto finished = guarded([&] { files_.finish(report); });
        !finished)
      report.failure = finished.error().message;
    report.warnings.insert(report.warnings.end(), warnings.begin(),
                           warnings.end());
    // A forking step waits until nobody holds its snapshot.
    queued_.clear();
    preparation_.leave_snapshot();
    notify_(std::move(report));
  }

  io::event_loop& loop_;
  workspace_is where_;
  fork_support support_;
  sandbox_spec spec_;
  sandbox_provider::listener notify_;
  std::atomic<bool> releasing_ = false;
  std::shared_ptr<io::strand> strand_ = std::make_shared<io::strand>(loop_);
  inner_sandbox inner_;
  workspace_lifecycle files_{spec_, where_};
  preparation preparation_{*strand_, spec_,  where_,    support_,
                           inner_,   files_, releasing_};
  /// The inner session, for the caller's thread. It is set before the caller
  /// hears that the sandbox is ready.
  std::shared_ptr<sandbox_session> serving_;
  /// One flag for each host call. Only the session's caller uses this map.
  std::unordered_map<request_id, stop_flag> stop_flags_;
  std::deque<queued_call> queued_;
  /// These two last until the release has been reported.
  std::shared_ptr<syncing_session> alive_;
  std::shared_ptr<void> keeps_loop_open_;
};

class syncing_provider final : public sandbox_provider {
public:
  syncing_provider(io::event_loop& loop,
                   std::shared_ptr<sandbox_provider> inner, workspace_is where,
                   fork_support support)
      : loop_(loop), inner_(std::move(inner)), where_(where),
        support_(std::move(support)) {}

  std::shared_ptr<sandbox_session> provision(sandbox_spec spec,
                                             listener notify) override {
    if (!spec.only_to_collect && !spec.may_fork && !spec.origin &&
        !(spec.disposable && where_ == workspace_is::the_run_s_folder) &&
        !needs_sync(spec.settings))
      return inner_->provision(std::move(spec), std::move(notify));
    auto session = std::make_shared<syncing_session>(
        loop_, inner_, where_, support_, std::move(spec), std::move(notify));
    session->start();
    return session;
  }

  result<void> can_provision(const sandbox_spec& spec) const override {
    if (auto can = inner_->can_provision(spec); !can)
      return can;
    const auto& settings = spec.settings;
    if (settings.cache && spec.leases.empty())
      return fail("'cache' needs the runtime to have a state_directory");
    const auto folder = where_ == workspace_is::the_project
                            ? settings.project
                            : spec.folder / "workspace";
    if (spec.earlier == earlier_sandbox::none || settings.keeps_its_workdir() ||
        where_ == workspace_is::served)
      return {};
    if (std::error_code ignored; spec.origin ? !holds_a_branch(spec.folder)
                                             : !is_directory(folder, ignored))
      return fail(fmt::format("cannot resume: the run's workspace, {}, is gone",
                              folder.string()));
    if (where_ == workspace_is::elsewhere &&
        spec.earlier == earlier_sandbox::abandoned)
      return fail(fmt::format(
          "cannot resume: the workspace was on another machine, and its "
          "sandbox ended before its changes were copied back{}",
          settings.host.empty() ? "" : "; a 'workdir' would have kept them"));
    return spec.origin ? check_layer(spec.folder) : result<void>{};
  }

  bool needs_saves(const sandbox_settings& settings) const override {
    return where_ == workspace_is::elsewhere && !settings.keeps_its_workdir();
  }

private:
  bool needs_sync(const sandbox_settings& settings) const {
    return where_ == workspace_is::elsewhere || settings.guards_paths == true ||
           !settings.seed_from.empty() || !settings.files.empty() ||
           !settings.collect.empty() || settings.has_setup() ||
           !settings.start.empty() || settings.works_in_its_image() ||
           (where_ != workspace_is::the_project && !settings.project.empty());
  }

  io::event_loop& loop_;
  std::shared_ptr<sandbox_provider> inner_;
  workspace_is where_;
  fork_support support_;
};

} // namespace

std::shared_ptr<sandbox_provider>
with_workspace_sync(io::event_loop& loop,
                    std::shared_ptr<sandbox_provider> inner, workspace_is where,
                    fork_support support) {
  return std::make_shared<syncing_provider>(loop, std::move(inner), where,
                                            std::move(support));
}

} // namespace troupe::core
