#pragma once

// Lists and prunes the stored runs. Every function here blocks.

#include <filesystem>
#include <vector>

#include "messages/values/result.hpp"

namespace troupe::core {

struct stored_run {
  std::string id;
  std::string name; ///< The workflow's name.
  /// One of `running`, `succeeded`, `failed`, `cancelled`, `waiting`,
  /// `unreadable`, or `interrupted` if the run's process died.
  std::string status;
  std::time_t started = 0;
  std::uint64_t microseconds = 0; ///< The fraction of a second in `started`.
  std::time_t last_written = 0;
  std::uint64_t total_tokens = 0; ///< Known only once the run has ended.
  std::vector<std::filesystem::path> folders;
};

/// Returns the runs, newest first. Only the two ends of each journal are read.
std::vector<stored_run> list_runs(const std::filesystem::path& state);

/// Deletes a run's folders. Returns false if the run is in progress, or another
/// process has pruned it.
result<bool> prune_run(const std::filesystem::path& state,
                       const stored_run& run);

} // namespace troupe::core
