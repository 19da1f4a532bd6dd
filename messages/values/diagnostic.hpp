#pragma once

#include <memory>
#include <string>
#include <vector>

namespace troupe::core {

struct source_file {
  std::string name;
  std::string text; ///< UTF-8.
};

/// Empty for anything that did not come from a file.
struct location {
  std::shared_ptr<const source_file> file;
  int line = 0; ///< From 1, as is `column`.
  int column = 0;
};

enum class severity : std::uint8_t { error, warning };

/// Where, what, and what to try.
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
