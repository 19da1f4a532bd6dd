#pragma once

// Small functions on text. utf8proc supplies the knowledge of Unicode, so none
// of them depends on the locale.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::core {

std::string_view trim(std::string_view text);

/// Lowers the case of every letter that has one, and keeps all other bytes.
std::string lowercase(std::string_view text);

/// Returns every line that is not blank, trimmed.
std::vector<std::string_view> nonblank_lines(std::string_view text);

/// Parses all of `text` as a finite decimal number.
std::optional<double> to_number(std::string_view text);

bool is_utf8(std::string_view bytes);

/// Counts the characters that start in UTF-8 `text`.
std::size_t count_characters(std::string_view text);

/// Puts U+FFFD in place of each byte that is not part of a character.
std::string valid_utf8(std::string_view bytes);

/// Drops an incomplete character from the end of truncated text.
std::string_view without_cut_end(std::string_view bytes);

/// Drops an incomplete character from the start of truncated text.
std::string_view without_cut_start(std::string_view bytes);

/// Shortens `text` to at most `limit` bytes and an ellipsis, for use in a
/// message.
std::string excerpt(std::string_view text, std::size_t limit = 200);

std::string in_mebibytes(std::size_t bytes);

/// Returns a URL without its login or query, either of which may be secret.
std::string without_secrets(std::string url);

/// Spells out control characters, other than newline and tab, so that a
/// terminal shows them and does not obey them.
std::string printable(std::string_view text);

struct text_extent {
  std::size_t bytes = 0;
  std::size_t columns = 0;
};

/// Measures the longest prefix of printable `text` that fits in so many columns
/// of a terminal.
text_extent within_columns(std::string_view text, std::size_t columns);

} // namespace troupe::core
