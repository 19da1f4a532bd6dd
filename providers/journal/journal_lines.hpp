#pragma once

// The journal's format, with no file I/O. Each line is a JSON object whose last
// field, `crc`, covers that line and all before it. The first line is a header,
// and the second holds the run's settings. The rest are events, or settings
// that a resume changed. An event that records a checkpoint has the fields
// `note` and `content`. stored_images.hpp says how images are kept.
//
// A resume that goes back to a saved workspace adds the setting `undone`: the
// ranges of the journal, as pairs of offsets, whose checkpoints no longer
// count. Its setting `unstarted` names the sandboxes that begin again from
// their seeds.

#include <functional>

#include "messages/values/event.hpp"
#include "messages/values/replay_state.hpp"
#include "providers/journal/line_codec.hpp"

namespace troupe::core {

inline constexpr std::uint64_t journal_format_version = 1;
inline constexpr std::string_view journal_format_name = "troupe-journal";

/// Adds the `crc` field to a JSON object. `checksum` is the previous line's,
/// and is updated.
std::string sealed(std::string line, std::uint32_t& checksum);

/// Does the same in place, to the object that runs from `start` to the end of
/// `lines`.
void seal_last(std::string& lines, std::size_t start, std::uint32_t& checksum);

/// Reads a line's `usage`. A line from before costs were stored has none.
token_usage usage_in(const value& usage);

/// Everything that a journal says about its run.
struct journal_contents {
  value header;
  value settings = value::object();
  replay_state replay;
  /// The names of the secrets that could not be restored, in the settings and
  /// in the checkpoints.
  std::set<std::string> lost_from_settings;
  std::set<std::string> lost_from_checkpoints;
  /// The `run_finished` line that ends the journal, or null.
  value ending;
  item_counts items; ///< As that line gives them.
  /// The names of the checkpoints that hold images.
  std::set<std::string> images;
  /// The machine's boot id when the run last started.
  std::string boot;
  /// The offset of each sandbox's first line.
  std::map<std::string, std::size_t> first_heard_of;
  /// The offset at which the last whole line ends, and that line's checksum.
  std::size_t size = 0;
  std::uint32_t checksum = 0;
};

/// Fails unless `line` is the header of a format that this version of troupe
/// reads.
result<value> parse_journal_header(std::string_view line);

using journal_visitor = std::function<void(value line, journal_contents& into)>;

/// Verifies each line and passes it to `visit`, starting with the header. In
/// the result, this function itself fills in only the header, the lost secrets,
/// the size and the checksum. A torn last line is left out, and any other
/// damage is an error.
result<journal_contents> visit_journal(std::string_view bytes,
                                       const line_codec& codec,
                                       const journal_visitor& visit);

/// Reads a whole journal. Fails in the same cases as `visit_journal`. `undone`
/// replaces the journal's own setting of that name.
result<journal_contents> parse_journal(std::string_view bytes,
                                       const line_codec& codec,
                                       const value& undone = {});

} // namespace troupe::core
