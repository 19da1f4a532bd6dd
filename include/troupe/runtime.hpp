#pragma once

// The runtime, which runs workflows, and the options of a run.

#include <troupe/flow.hpp>

namespace caf {
class actor_system;
} // namespace caf

namespace troupe {

/// Carries agents' histories from one run to the next. Each agent, identified
/// by its name, keeps its own prompts and final replies. A run that does not
/// succeed adds nothing. Copies refer to the same conversation, and any thread
/// may use one.
class conversation {
public:
  conversation();

  /// Returns the messages of the named agent, oldest first.
  std::vector<message> of(const std::string& agent) const;

private:
  friend core::private_access;
  struct parts;
  std::shared_ptr<parts> parts_;
};

/// Something that waits for approval: a model's command, a model's write, or an
/// `approve` step.
struct approval_request {
  std::string path{}; ///< The path of the step that asks.
  /// The command, edit or description to approve. This text is untrusted.
  std::string subject{};
  /// For a write, the file's new content.
  std::optional<std::string> new_content{};
  /// A stop is requested once the answer is no longer wanted.
  std::stop_token stop{};
};

/// The options of one run.
struct run_options {
  /// A mapping that overrides the flow's own variables. Its values are data,
  /// not templates.
  value variables{};
  std::optional<troupe::conversation> conversation{};
  std::optional<std::uint64_t> max_tokens_total{};
  std::optional<duration> timeout{};
  std::stop_token stop{}; ///< Requesting a stop cancels the run.
  /// Returns true to approve. The function runs on a thread pool and may block.
  /// If it is not set, whatever needs approval fails.
  std::function<bool(const approval_request&)> approve{};
  /// Receives the run's events in order, on a thread of its own. Events are
  /// dropped if the function falls far behind. The run's result waits for its
  /// last call.
  std::function<void(const event&)> on_event{};
  std::filesystem::path record{};
  std::filesystem::path replay{};
  // The next three options need `runtime_options::state_directory`.
  bool keep_workspace = false;
  bool journal = false; ///< Writes a journal, and also keeps the workspace.
  /// The id of a journaled run of this same workflow, which this run continues
  /// with its original input and variables. The resume is refused if anything
  /// but the workflow's API keys has changed.
  std::string resume{};

  /// In US dollars. The run is refused if a model's price is unknown.
  std::optional<double> max_cost{};
  /// Each loop that is not inside another takes only this many items.
  std::optional<std::size_t> limit{};
  /// The id of a journaled run, or `last`. Its replies answer equal requests.
  std::string reuse{};
  /// Sends OpenTelemetry spans, as the runtime's `OTEL_*` variables say.
  bool trace = false;
  /// Without `approve`, a question parks its branch, and the run ends as
  /// `waiting` when nothing else can move. This needs `journal`.
  bool approve_later = false;
  /// With `resume`, the answers to `run_result::waiting`, by id. True approves.
  std::map<std::string, bool> answers{};
};

/// The options that all runs of one runtime share.
struct runtime_options {
  /// The most model requests in flight for each endpoint.
  std::size_t max_model_calls = 64;
  /// The folder for the leases that `troupe ps` and `troupe gc` read, and for
  /// whatever runs ask to keep. If it is empty, workspaces are temporary
  /// folders.
  std::filesystem::path state_directory{};
  /// The variables from which troupe reads API keys, addresses, the default
  /// model and `${NAME}`. The default is a copy of the process's environment.
  std::optional<std::map<std::string, std::string>> environment{};
};

namespace detail {
struct with_caf; // Defined in <troupe/caf.hpp>.
} // namespace detail

/// Runs workflows. Any thread may use a runtime, and a process may have
/// several. A runtime installs no signal handler, prints nothing, and waits
/// only for its own child processes.
class runtime {
public:
  /// Makes a runtime with an actor system of its own.
  explicit runtime(runtime_options options = {});

  /// Makes a runtime that borrows `host`. Pass the configuration of `host` to
  /// `register_types` before you create that system.
  explicit runtime(caf::actor_system& host, runtime_options options = {});

  runtime(const runtime&) = delete;
  runtime& operator=(const runtime&) = delete;

  /// Cancels every run, and blocks until every sandbox is released. So do not
  /// destroy a runtime from an actor, or after its actor system. A function of
  /// yours that ignores its stop token is left running after 2 s.
  ~runtime();

  /// Runs a workflow, and blocks until the run has ended and its sandboxes are
  /// gone.
  run_result run(const workflow& work, std::optional<std::string> input = {},
                 run_options options = {});

  /// Starts a run and returns its `run_actor` at once. Include <troupe/caf.hpp>
  /// to use this. The handle is null only if the runtime itself is unusable,
  /// and `run` then reports why.
  template <class Caf = detail::with_caf>
  typename Caf::run_actor
  start(const workflow& work, std::optional<std::string> input = {},
        run_options options = {}, typename Caf::audience told = {}) {
    return Caf::start(*this, work, std::move(input), std::move(options),
                      std::move(told));
  }

  /// Runs code in the agent's `code_sandbox`, and blocks until the code ends.
  /// Each call gets a new sandbox, unless `code_sandbox` is a `sandbox` that
  /// you own.
  expected<execution> execute_code(const agent& who, const std::string& code,
                                   std::string_view language = "python");

private:
  friend core::private_access;
  struct parts;
  std::shared_ptr<parts> parts_;
};

} // namespace troupe
