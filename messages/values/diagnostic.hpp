#pragma once

// Errors and warnings about a workflow, as data. The command prints them.

#include <memory>
#include <string>
#include <vector>

namespace troupe::core {

struct source_file {
  std::string name;
  std::string text; ///< The file's content, in UTF-8.
};

/// A place in a file. `file` is null for anything that did not come from a
/// file.
struct location {
  std::shared_ptr<const source_file> file;
  int line = 0; ///< Lines and columns count from 1.
  int column = 0;
};

enum class severity : std::uint8_t { error, warning };

/// A problem: where it is, what is wrong, and what to try.
struct diagnostic {
  location where;
  std::string what;
  std::string hint;
  severity level = severity::error;
};

using diagnostics = std::vector<diagnostic>;

inline bool has_errors(const diagnostics& problems) {
  for (const auto& problem : problems)
    if (problem.level == severity::error)
      return true;
  return false;
}

} // namespace troupe::core
