#pragma once

#include "messages/text/json_text.hpp"

namespace troupe::core {

/// Writes JSON straight into one buffer: a conversation is sent again on every
/// turn, and a tree of it would cost more than the writing.
class json_writer {
public:
  explicit json_writer(std::size_t expected_size) {
    written_.reserve(expected_size);
  }

  /// Text that is JSON, or a piece of it, already.
  json_writer& raw(std::string_view json) {
    written_ += json;
    return *this;
  }

  /// As `raw`, for the start of an item or a member: after a comma, unless it
  /// is the first.
  json_writer& next(std::string_view json) {
    if (!written_.ends_with('[') && !written_.ends_with('{'))
      written_ += ',';
    return raw(json);
  }

  json_writer& quoted(std::string_view text) {
    append_json_text(written_, text);
    return *this;
  }

  std::string take() { return std::move(written_); }

private:
  std::string written_;
};

} // namespace troupe::core
