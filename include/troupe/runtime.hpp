#pragma once

// Running work.

#include <troupe/flow.hpp>

namespace caf {
class actor_system;
} // namespace caf

namespace troupe {

/// Lets agents go on from one run to the next. Each agent, by its name, keeps
/// its own prompts and final replies; a run that does not succeed adds none.
/// Copies are the same conversation, and any thread may use it.
class conversation {
public:
  conversation();

  /// Oldest first.
  std::vector<message> of(const std::string& agent) const;

private:
  friend core::private_access;
  struct parts;
  std::shared_ptr<parts> parts_;
};

/// A model's command or write, or an `approve` step, that waits for a yes.
struct approval_request {
  std::string path{};    ///< Of the step.
  std::string subject{}; ///< Untrusted text: a command, an edit, a description.
  std::optional<std::string> new_content{}; ///< Of a file to be written.
  std::stop_token stop{}; ///< Set once the answer is no longer wanted.
};

struct run_options {
  value variables{}; ///< A mapping. It is data, and beats the flow's own.
  std::optional<troupe::conversation> conversation{};
  std::optional<std::uint64_t> max_tokens_total{};
  std::optional<duration> timeout{};
  std::stop_token stop{}; ///< Cancels the run.
  /// Runs on a pool, and may block. Without it, whatever asks fails.
  std::function<bool(const approval_request&)> approve{};
  /// Called in order, on a thread of its own. If it falls far behind, it loses
  /// events; the run's result waits for it.
  std::function<void(const event&)> on_event{};
  std::filesystem::path record{};
  std::filesystem::path replay{};
  // The rest need a `state_directory`.
  bool keep_workspace = false;
  bool journal = false; ///< And the workspace is kept.
  /// The id of a journaled run of this same workflow, to go on with. Its input
  /// and variables are those that it had. A workflow that has changed in more
  /// than its keys is refused.
  std::string resume{};
};

struct runtime_options {
  std::size_t max_model_calls = 64; ///< In flight, for each endpoint.
  /// Holds leases for `troupe ps` and `gc`, and what runs ask to keep. Without
  /// one, workspaces are temporary folders.
  std::filesystem::path state_directory{};
  /// Where keys, addresses, the default model and `${NAME}` are read; by
  /// default, a copy of the process's.
  std::optional<std::map<std::string, std::string>> environment{};
};

namespace detail {
struct with_caf; // In <troupe/caf.hpp>.
} // namespace detail

/// Any thread may use it, and a process may have several. It installs no signal
/// handler, prints nothing, and waits only for children of its own.
class runtime {
public:
  /// Owns an actor system.
  explicit runtime(runtime_options options = {});

  /// Borrows one, whose configuration has been through `register_types`.
  explicit runtime(caf::actor_system& host, runtime_options options = {});

  runtime(const runtime&) = delete;
  runtime& operator=(const runtime&) = delete;

  /// Cancels every run, and returns once every sandbox is released. So it must
  /// not be destroyed by an actor, nor after its actor system. A function of
  /// yours that ignores its stop token is left running after 2 s.
  ~runtime();

  /// Blocks until the run has ended and its sandboxes are gone.
  run_result run(const workflow& work, std::optional<std::string> input = {},
                 run_options options = {});

  /// Returns a `run_actor` at once. It needs <troupe/caf.hpp>. The handle is
  /// null only if the runtime itself is unfit, and `run` then says why.
  template <class Caf = detail::with_caf>
  typename Caf::run_actor
  start(const workflow& work, std::optional<std::string> input = {},
        run_options options = {}, typename Caf::audience told = {}) {
    return Caf::start(*this, work, std::move(input), std::move(options),
                      std::move(told));
  }

  /// Runs code in the agent's `code_sandbox`: a new one, unless that is a
  /// `sandbox`. It blocks.
  expected<execution> execute_code(const agent& who, const std::string& code,
                                   std::string_view language = "python");

private:
  friend core::private_access;
  struct parts;
  std::shared_ptr<parts> parts_;
};

} // namespace troupe
