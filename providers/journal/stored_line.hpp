#pragma once

#include "messages/text/json_text.hpp"
#include "providers/journal/line_codec.hpp"

namespace troupe::core {

/// Builds the text that `line_codec::to_store` would make of a mapping, one
/// field at a time. Building a `value` first would be most of the cost of an
/// event.
class stored_line {
public:
  /// The target to which one field's content is assigned, once.
  class slot {
  public:
    explicit slot(stored_line& line) : line_(line) {}

    template <class Content>
    slot& operator=(const Content& content) {
      if constexpr (std::is_same_v<Content, value>)
        line_.codec_.append_stored(line_.text_, content);
      else if constexpr (std::is_convertible_v<Content, std::string_view>)
        line_.codec_.append_stored_text(line_.text_, content);
      else
        append_json(line_.text_, value(content));
      return *this;
    }

  private:
    stored_line& line_;
  };

  /// `room` is any spent string, whose memory the line reuses.
  explicit stored_line(const line_codec& codec, std::string room = {})
      : codec_(codec), text_(std::move(room)) {
    text_ = '{';
  }

  /// Starts a field. `name` must need no escaping, and must not be used twice.
  slot operator[](std::string_view name) {
    if (text_.back() != '{')
      text_ += ',';
    ((text_ += '"') += name) += "\":";
    return slot{*this};
  }

  /// Adds a mapping called `name`, which holds the fields that `add_fields`
  /// adds.
  template <class AddFields>
  void nest(std::string_view name, AddFields add_fields) {
    (*this)[name];
    text_ += '{';
    add_fields();
    text_ += '}';
  }

  std::string finish() && { return std::move(text_ += '}'); }

private:
  const line_codec& codec_;
  std::string text_;
};

} // namespace troupe::core
