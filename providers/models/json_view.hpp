#pragma once

// Reads JSON in place, from simdjson's flat tape. A reply comes in hundreds of
// events, and building a tree of each would be most of a run's work.

#include <array>
#include <cstring>
#include <optional>
#include <string_view>

#include <simdjson.h>

#include "messages/values/value.hpp"

namespace troupe::core {

/// A value in the text that this thread parsed last. As with `field`, whatever
/// is missing or of another type reads as null or as empty.
class json_view {
public:
  json_view() = default;

  /// Allocates nothing unless the text is the longest yet. The thread's earlier
  /// views become invalid.
  static std::optional<json_view> parse(std::string_view text);

  bool is_null() const { return !exists_ || element_.is_null(); }
  bool is_object() const { return exists_ && element_.is_object(); }
  bool is_array() const { return exists_ && element_.is_array(); }
  bool is_string() const { return exists_ && element_.is_string(); }

  std::string_view text() const {
    return is_string() ? element_.get_string().value_unsafe()
                       : std::string_view{};
  }

  /// The number, whether written as a number or as text.
  std::optional<double> number() const;

  /// The number if it can be a count, and otherwise `otherwise`.
  std::uint64_t count(std::uint64_t otherwise = 0) const {
    if (is_null())
      return otherwise;
    const auto read = number().value_or(-1);
    return read >= 0 && read < 1e15 ? static_cast<std::uint64_t>(read)
                                    : otherwise;
  }

  /// The number of items in an array.
  std::size_t size() const {
    return is_array() ? element_.get_array().value_unsafe().size() : 0;
  }

  template <class Take>
  void for_each_item(Take take) const {
    if (!is_array())
      return;
    const simdjson::dom::array all = element_.get_array().value_unsafe();
    for (const auto item : all)
      take(json_view{item});
  }

  template <class Take>
  void for_each_member(Take take) const {
    if (!is_object())
      return;
    const simdjson::dom::object all = element_.get_object().value_unsafe();
    for (const auto [name, content] : all)
      take(name, json_view{content});
  }

  /// Finds several members in one pass. The names are literals, so that each
  /// comparison compiles to a few instructions.
  template <std::size_t... Sizes>
  std::array<json_view, sizeof...(Sizes)>
  pick(const char (&... names)[Sizes]) const {
    std::array<json_view, sizeof...(Sizes)> found;
    for_each_member([&](std::string_view name, json_view content) {
      auto* slot = found.data();
      const auto take_if = [&](bool is_wanted) {
        if (is_wanted)
          *slot = content;
        ++slot;
        return is_wanted;
      };
      static_cast<void>(
          (take_if(name.size() == Sizes - 1 &&
                   std::memcmp(name.data(), names, Sizes - 1) == 0) ||
           ...));
    });
    return found;
  }

  template <std::size_t Size>
  json_view operator[](const char (&name)[Size]) const {
    return pick(name).front();
  }

  /// Copies the value into a tree, for what must outlive the view.
  value to_value() const;

  bool equals(const value& other) const;

  /// Returns text as it is, null as empty, and any other value as JSON, which
  /// is then kept in `room`.
  std::string_view to_text(std::string& room) const;

private:
  explicit json_view(simdjson::dom::element element)
      : element_(element), exists_(true) {}

  simdjson::dom::element element_;
  bool exists_ = false;
};

} // namespace troupe::core
