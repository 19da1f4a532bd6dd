#pragma once

#include <deque>
#include <unordered_map>

#include "providers/journal/line_codec.hpp"

namespace troupe::core::cli {

/// A text's place in `report_texts`. The empty text is 0.
using text_id = std::size_t;

/// All the text of a report: each piece once, without keys, and clipped.
class report_texts {
public:
  explicit report_texts(const secrets& keys);

  text_id add(std::string_view text);

  /// A JSON array of texts, in which one that lost its middle is `[start, bytes
  /// left out, end]`. The more there are, the less of each is kept.
  std::string as_json() const;

private:
  struct kept_text {
    std::string ends; ///< All of it, or as much of its start as of its end.
    std::size_t size = 0;
  };

  std::optional<std::string> json_within(std::size_t each,
                                         std::size_t in_all) const;

  line_codec codec_;
  std::deque<kept_text> texts_; ///< They stay put, for `whole_` to point at.
  std::unordered_map<std::string_view, text_id> whole_;
};

} // namespace troupe::core::cli
