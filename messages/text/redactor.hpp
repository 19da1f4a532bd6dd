#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace troupe::core {

/// Hides the secrets that a server's message repeats, whether plainly or with
/// JSON escapes.
class redactor {
public:
  /// Values of under `shortest` bytes are left alone.
  redactor(const std::vector<std::string>& values, std::size_t shortest,
           std::string mark);

  /// Returns `text` with each secret replaced by the mark. Redact before
  /// truncating, since half a secret would not be found.
  std::string hidden_in(std::string_view text) const;

private:
  std::vector<std::string> longest_first_;
  std::string mark_;
};

} // namespace troupe::core
