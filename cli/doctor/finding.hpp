#pragma once

#include <string>
#include <vector>

#include "providers/io/environment.hpp"

namespace troupe::core::cli {

/// From best to worst.
enum class health : std::uint8_t {
  ok,
  untried, ///< Only a run could tell.
  unset,   ///< The user has not set it up.
  no,
};

struct finding {
  health is = health::ok;
  std::string what; ///< After a failure, a colon and the remedy.
  std::string said; ///< By a program or a server, not yet clipped.
};

struct named_finding {
  std::string name;
  finding found;
};

struct chapter {
  std::string title;
  std::vector<named_finding> lines;
};

/// One aligned line for each finding, printable and free of `host`'s secrets.
std::string as_report(const std::vector<chapter>& chapters,
                      const environment& host);

} // namespace troupe::core::cli
