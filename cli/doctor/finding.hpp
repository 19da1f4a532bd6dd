#pragma once

// The results of the doctor's probes, and how they are printed.

#include <string>
#include <vector>

#include "providers/io/environment.hpp"

namespace troupe::core::cli {

/// A probe's verdict, ordered from best to worst.
enum class health : std::uint8_t {
  ok,
  untried, ///< Only a run could tell.
  unset,   ///< The user has not set it up.
  no,
};

struct finding {
  health is = health::ok;
  /// What was found. For a failure, a colon and the remedy follow.
  std::string what;
  std::string said; ///< What a program or a server said, not yet truncated.
};

struct named_finding {
  std::string name;
  finding found;
};

struct report_section {
  std::string title;
  std::vector<named_finding> lines;
};

/// Formats one aligned line for each finding. The text is printable, and holds
/// none of `host`'s secrets.
std::string as_report(const std::vector<report_section>& sections,
                      const environment& host);

} // namespace troupe::core::cli
