#pragma once

// Looking over the stored runs, and pruning them. All of it blocks.

#include <filesystem>
#include <vector>

#include "messages/values/result.hpp"

namespace troupe::core {

struct stored_run {
  std::string id;
  std::string name; ///< Of its workflow.
  /// `running`, `succeeded`, `failed`, `cancelled`, `interrupted` if its
  /// process died, or `unreadable`.
  std::string status;
  std::time_t started = 0;
  std::uint64_t microseconds = 0; ///< Into that second.
  std::time_t last_written = 0;
  std::uint64_t total_tokens = 0; ///< Known only once it has ended.
  std::vector<std::filesystem::path> folders;
};

/// The newest first. It reads only the two ends of each journal.
std::vector<stored_run> list_runs(const std::filesystem::path& state);

/// Deletes its folders. False if it is running, or another has pruned it.
result<bool> prune_run(const std::filesystem::path& state,
                       const stored_run& run);

} // namespace troupe::core
