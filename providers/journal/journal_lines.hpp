#pragma once

// The lines of a journal, without the file. Each is a JSON object whose last
// field, `crc`, covers the line and all before it. The first is a header, the
// second the run's settings, and the rest are events, or settings that a resume
// changed. An event that leaves a note has `note` and `content`.

#include <functional>

#include "messages/values/replay_state.hpp"
#include "providers/journal/line_codec.hpp"

namespace troupe::core {

inline constexpr std::uint64_t journal_format_version = 1;
inline constexpr std::string_view journal_format_name = "troupe-journal";

/// Adds the checksum to a JSON object, given the one before it.
std::string sealed(std::string line, std::uint32_t& checksum);

/// All that a journal tells.
struct journal_contents {
  value header;
  value settings = value::object();
  replay_state replay;
  /// The secrets that could not be put back, in the settings and in the rest.
  std::set<std::string> lost_from_settings;
  std::set<std::string> lost_from_checkpoints;
  /// The `run_finished` that ends it, or null.
  value ending;
  /// Of the machine, when the run last started.
  std::string boot;
  /// Where the last whole line ends, and its checksum.
  std::size_t size = 0;
  std::uint32_t checksum = 0;
};

/// Fails unless it is a header of a format that this troupe reads.
result<value> parse_journal_header(std::string_view line);

using journal_visitor = std::function<void(value line, journal_contents& into)>;

/// Verifies each line and gives it to `visit`, the header first. Of the
/// contents, it fills in only the header, the lost secrets, size and checksum.
/// A last line that is torn is left out. Any other damage is an error.
result<journal_contents> visit_journal(std::string_view bytes,
                                       const line_codec& codec,
                                       const journal_visitor& visit);

/// Fails as `visit_journal` does.
result<journal_contents> parse_journal(std::string_view bytes,
                                       const line_codec& codec);

} // namespace troupe::core
