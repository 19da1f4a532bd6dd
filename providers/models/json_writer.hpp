#pragma once

#include "messages/text/json_text.hpp"

namespace troupe::core {

/// Writes JSON straight into one buffer. A conversation is sent again on every
/// turn, and building a tree of it would cost more than writing it.
class json_writer {
public:
  explicit json_writer(std::size_t expected_size) {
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
