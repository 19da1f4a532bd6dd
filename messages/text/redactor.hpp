#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace troupe::core {

/// Hides secrets that a server's words repeat, plainly or as JSON spells them.
class redactor {
public:
  /// Values of under `shortest` bytes are left alone.
  redactor(const std::vector<std::string>& values, std::size_t shortest,
           std::string mark);

  /// Call it before cutting a text short: half a secret would not be found.
  std::string hidden_in(std::string_view text) const;

private:
  std::vector<std::string> longest_first_;
  std::string mark_;
};

} // namespace troupe::core
