#pragma once

// Lists such as `a=1,b=two%20words`, as OpenTelemetry's variables hold them.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace troupe::core {

struct pair_list {
  /// Names and values, trimmed and percent-decoded.
  std::vector<std::pair<std::string, std::string>> pairs;
  bool is_whole = true; ///< False if a part with no name was left out.
};

pair_list parse_pair_list(std::string_view text);

} // namespace troupe::core
