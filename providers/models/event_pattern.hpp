#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace troupe::core {

/// The bytes of an event, with a hole where its text was. Nearly every event of
/// a stream is the one before with other text, and so need not be parsed to be
/// understood. There are also holes for the two members that OpenAI changes in
/// every event, and that no reader reads.
class event_pattern {
public:
  /// `event` is valid JSON, and `name` is the member that holds its text. If
  /// that member cannot be told for sure, the pattern matches nothing.
  void learn(std::string_view event, std::string_view name);

  /// Returns the text of an event that differs only in the holes. A text with
  /// an escape in it is left to the parser.
  std::optional<std::string_view> text_in(std::string_view event) const;

private:
  enum class filling : std::uint8_t { text, padding, number };

  struct hole {
    std::size_t start = 0;
    std::size_t end = 0;
    filling is = filling::text;
  };

  bool add_hole(std::string_view name, filling is);

  std::string event_;
  std::array<hole, 3> holes_; ///< In the order in which they come.
  std::size_t hole_count_ = 0;
};

} // namespace troupe::core
