#pragma once

#include <array>
#include <charconv>
#include <chrono>
#include <utility>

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
      else if constexpr (std::is_same_v<Content, std::nullptr_t>)
        line_.text_ += "null";
      else if constexpr (std::is_convertible_v<Content, std::string_view>)
        line_.codec_.append_stored_text(line_.text_, content);
      else if constexpr (std::is_same_v<Content, bool>)
        line_.text_ += content ? "true" : "false";
      else if constexpr (std::is_integral_v<Content>)
        line_.append_number(content);
      else if constexpr (std::is_same_v<Content, std::chrono::microseconds>)
        line_.append_seconds(content);
      else
        append_json(line_.text_, value(content));
      return *this;
    }

    slot& operator=(const std::optional<double>& number) {
      return number ? *this = *number : *this = nullptr;
    }

  private:
    stored_line& line_;
  };

  /// `room` is any spent string, whose memory the line reuses.
  explicit stored_line(const line_codec& codec, std::string room = {})
      : codec_(codec), text_(std::move(room)) {
    text_ = '{';
  }

  /// Starts a line at the end of `lines`. `finish` gives those back too.
  static stored_line after(const line_codec& codec, std::string lines) {
    stored_line line{codec};
    line.text_ = std::move(lines += '{');
    return line;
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

  template <class... Items>
  void list(std::string_view name, const Items&... items) {
    (*this)[name];
    char before = '[';
    ((text_ += std::exchange(before, ','), slot{* this} = items), ...);
    text_ += ']';
  }

  /// Adds a list called `name`, with one mapping for each of `items`.
  template <class Items, class AddFields>
  void nest_each(std::string_view name, const Items& items,
                 AddFields add_fields) {
    (*this)[name];
    text_ += '[';
    for (const auto& item : items) {
      text_ += text_.back() == '[' ? "{" : ",{";
      add_fields(item);
      text_ += '}';
    }
    text_ += ']';
  }

  std::string finish() && { return std::move(text_ += '}'); }

private:
  template <class Number>
  void append_number(Number number) {
    std::array<char, 24> digits{};
    text_.append(digits.data(),
                 std::to_chars(digits.begin(), digits.end(), number).ptr);
  }

  /// Every line has a time, and whole numbers print faster than a `double`.
  void append_seconds(std::chrono::microseconds span) {
    constexpr std::int64_t million = 1'000'000;
    const auto count = std::max<std::int64_t>(span.count(), 0);
    append_number(count / million);
    append_number(million + count % million);
    text_[text_.size() - 7] = '.';
  }

  const line_codec& codec_;
  std::string text_;
};

} // namespace troupe::core
