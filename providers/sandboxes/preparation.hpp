#pragma once

#include "providers/sandboxes/inheritance.hpp"
#include "providers/sandboxes/setup_commands.hpp"

namespace troupe::core {

/// Takes a sandbox from nothing to its first call, in stages on its strand. No
/// stage holds a thread while it waits for a start or for a command.
///
///   find the start -> seed -> read the image -> consult the cache -+
///          |                                                       v
///          +--> open the branch <-- overlay refused --+------- provision
///                                                     v
///                  start <- snapshot <- setup <- send the files
class preparation {
public:
  /// The preparation gives up once `is_releasing` is set.
  preparation(io::strand& strand, const sandbox_spec& spec, workspace_is where,
              const fork_support& support, inner_sandbox& sandbox,
              workspace_lifecycle& files, const std::atomic<bool>& is_releasing)
      : strand_(strand), spec_(spec), where_(where), support_(support),
        sandbox_(sandbox), files_(files), is_releasing_(is_releasing) {}

  /// Calls `done` on the strand, once. `report` gets lines of progress.
  void begin(std::function<void(std::string)> report,
             std::function<void(result<void>)> done);

  /// Lets go of the snapshot, once the sandbox has gone.
  void leave_snapshot() { start_ = {}; }

  /// Takes the snapshot that a step's branches start from.
  result<void> fork(snapshot& into, const std::atomic<bool>& stop) {
    return heritage_.take_snapshot(into, true, readable_workspace(), stop);
  }

private:
  using stage = result<void> (preparation::*)();

  void when(io::strand::condition is_due, stage next);
  void end(result<void> outcome);
  result<void> provision(sandbox_spec spec, stage next);
  result<void> switch_network(bool for_setup);
  result<void> release_then(stage next);
  result<void> run_all(std::vector<setup_command> commands, stage next);

  result<void> find_start();
  result<void> fill_workspace();
  result<void> open_branch();
  result<void> seed();
  result<void> read_image();
  result<void> start_from_cache();
  result<void> start_sandbox();
  result<void> on_started();
  result<void> try_next_method();
  result<void> restore_and_set_up();
  result<void> run_next_command();
  result<void> on_command_ended();
  result<void> leave_setup();
  result<void> finish_setup();
  result<void> succeed();

  bool is_resumed() const { return spec_.earlier != earlier_sandbox::none; }
  bool is_from_snapshot() const { return start_.snapshot && !start_.taking; }
  bool inherits() const {
    return is_from_snapshot() && start_.snapshot->is_prepared;
  }
  bool uses_cache() const;
  std::string image() const;
  bool may_overlay() const;
  fork_method after(fork_method refused) const;
  void note_the_method();
  std::filesystem::path readable_workspace() const;

  io::strand& strand_;
  const sandbox_spec& spec_;
  workspace_is where_;
  const fork_support& support_;
  inner_sandbox& sandbox_;
  workspace_lifecycle& files_;
  const std::atomic<bool>& is_releasing_;
  inheritance heritage_{spec_, support_, sandbox_, files_};

  std::function<void(std::string)> report_;
  std::function<void(result<void>)> done_;
  std::optional<result<starting_point>> found_;
  starting_point start_;
  bool is_seeded_ = false; ///< The workspace began as the seed, not as a base.
  fork_method method_ = fork_method::copy;
  std::optional<overlay_request> overlay_;
  std::vector<setup_command> commands_; ///< The next is last.
  stage after_commands_ = nullptr;
};

} // namespace troupe::core
