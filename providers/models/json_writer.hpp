#pragma once

#include <bit>
#include <memory>
#include <vector>

#include "messages/text/json_text.hpp"

namespace troupe::core {

/// A piece of a request's body, which any number of requests may share.
using body_piece = std::shared_ptr<const std::string>;
using body_pieces = std::vector<body_piece>;

/// Writes JSON straight into a list of pieces, without building a tree.
class json_writer {
public:
  /// Adds to `into`. The writing `goes_on` if an item comes just before it.
  json_writer(body_pieces& into, std::size_t expected_size,
              bool goes_on = false)
      : pieces_(into), last_(goes_on ? '}' : '[') {
    written_.reserve(expected_size);
  }

  /// Appends text that is already JSON, or a fragment of JSON.
  json_writer& raw(std::string_view json) {
    written_ += json;
    return *this;
  }

  /// Like `raw`, for the start of an item or a member. A comma goes before all
  /// but the first.
  json_writer& next(std::string_view json) {
    if (const char last = written_.empty() ? last_ : written_.back();
        last != '[' && last != '{')
      written_ += ',';
    return raw(json);
  }

  json_writer& quoted(std::string_view text) {
    append_json_text(written_, text);
    return *this;
  }

  /// Like `quoted`, but continues the string that was written last.
  json_writer& extend(std::string_view text) {
    const auto seam = written_.size() - 1;
    append_json_text(written_, text);
    written_.erase(seam, 2); // The quotes that meet there.
    return *this;
  }

  /// Like `extend`, for text that is escaped already, which is not copied.
  json_writer& extend(body_piece escaped) {
    written_.pop_back();
    flush();
    pieces_.push_back(std::move(escaped));
    return raw("\"");
  }

  /// Ends the piece that is being written. A conversation keeps it, and an
  /// allocator rounds a size up by as much as a quarter. So a long piece is cut
  /// where it fills a power of two, with its terminator.
  void flush() {
    if (written_.empty())
      return;
    last_ = written_.back();
    const auto cut = written_.size() < shortest_cut
                         ? 0
                         : std::bit_floor(written_.size()) - 1;
    if (cut > 0)
      pieces_.push_back(std::make_shared<const std::string>(written_, 0, cut));
    pieces_.push_back(std::make_shared<const std::string>(written_, cut));
    written_.clear();
  }

private:
  static constexpr std::size_t shortest_cut = 4096;

  body_pieces& pieces_;
  std::string written_;
  char last_;
};

} // namespace troupe::core
