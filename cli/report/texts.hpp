#pragma once

#include <deque>
#include <unordered_map>

#include "providers/journal/line_codec.hpp"

namespace troupe::core::cli {

/// A text's index in `report_texts`. The empty text has index 0.
using text_id = std::size_t;

/// The string table of a report. Each text is stored once, redacted and
/// clipped.
class report_texts {
public:
  explicit report_texts(const secrets& keys);

  text_id add(std::string_view text);

  /// Returns the texts as a JSON array. A text that lost its middle is `[start,
  /// bytes left out, end]`. The more texts there are, the less of each is kept.
  std::string as_json() const;

private:
  struct kept_text {
    /// The whole text, or equal parts of its start and its end.
    std::string ends;
    std::size_t size = 0;
  };

  std::optional<std::string> json_within(std::size_t each,
                                         std::size_t in_all) const;

  line_codec codec_;
  /// A deque keeps the texts in place, since `whole_` points at them.
  std::deque<kept_text> texts_;
  std::unordered_map<std::string_view, text_id> whole_;
};

} // namespace troupe::core::cli
