#pragma once

// The one way to start or resume a run. The command and the library each
// describe the run in a `launch_request`, and listen to it with `run_hooks`.
//
//   pending_run::open --> pending_run::start --> on_released --> answer
//   (journal and files)   (plan, readers,        (sandboxes      (readers done,
//                          supervisor)            are gone)       files closed)

#include <stop_token>
#include <variant>

#include "runtime/cancel_source.hpp"
#include "runtime/engine.hpp"
#include "runtime/resume.hpp"
#include "runtime/run_files.hpp"

namespace troupe::core {

struct no_journal {};

/// A journal that costs what any other does and leaves no file, for benchmarks.
struct scratch_journal {};

struct new_journal {
  run_origin origin;
  /// What the caller will need to resume. The input and variables are added.
  value settings;
};

struct resumed_journal {
  claimed_run run;
  value changed_settings; ///< These replace the stored ones from now on.
};

struct launch_request {
  std::shared_ptr<const core::flow> flow;
  /// The launch gives the run its id and its event sink. A resumed run has the
  /// input and variables that it began with.
  run_options options;
  std::variant<no_journal, scratch_journal, new_journal, resumed_journal>
      journal;
  run_file_paths files;
  /// Withholds secrets from the run's files and from its error.
  std::shared_ptr<const line_codec> codec;
  /// The id of a run whose replies answer equal requests, or `last`.
  std::string reuse;
};

/// How the caller takes part in a run. Only `answer` is required.
struct run_hooks {
  std::shared_ptr<approver> approvals;
  /// Each of these reads events on a thread of its own.
  std::vector<std::pair<std::shared_ptr<event_reader>, when_behind>> readers;
  /// Sees every event on the thread that publishes it, so it must not block.
  std::function<void(const event&)> observe;
  std::shared_ptr<cancel_source> cancel = std::make_shared<cancel_source>();
  std::stop_token stop; ///< Cancels the run too.
  /// The last thing before the start. It may change the plan, or refuse it.
  std::function<result<void>(run_plan&)> on_planned;
  /// Called on a scheduler thread once the run's sandboxes are gone. Readers
  /// may still be catching up.
  std::function<void()> on_released;
  /// Called once, on another thread, when nothing of the run is left.
  std::function<void(run_result)> answer;
  /// Keeps `answer` off the scheduler's threads.
  bool answer_may_block = false;
};

/// A run whose journal and files are open, and which has not started. It needs
/// no engine yet, so the command can open a named pipe, which may wait for
/// ever, before it takes over SIGINT. Both steps block.
class pending_run {
public:
  static tl::expected<pending_run, diagnostics> open(launch_request request);

  /// If this fails, nothing has started and `hooks.answer` is never called.
  tl::expected<void, diagnostics> start(engine& on, run_hooks hooks) &&;

  pending_run(pending_run&&) = default;

  /// Deletes a new journal if its run never started.
  ~pending_run();

  const std::string& id() const { return options_.id; }
  const std::shared_ptr<const line_codec>& codec() const { return codec_; }

private:
  pending_run() = default;

  /// Replaces `request.reuse` with the id that it stands for.
  result<void> load_replies(launch_request& request);
  result<std::shared_ptr<journal>> open_journal(launch_request& request);

  std::shared_ptr<const flow> flow_;
  run_options options_;
  std::shared_ptr<const line_codec> codec_;
  run_files files_;
  /// The folder of a new journal, until the run starts.
  std::unique_ptr<std::filesystem::path> new_folder_;
};

/// Adds the variables of a run that hold secrets.
void add_secrets_among(const bindings& variables, secrets& found);

} // namespace troupe::core
