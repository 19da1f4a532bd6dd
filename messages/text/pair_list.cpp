#include "messages/text/pair_list.hpp"

#include <algorithm>
#include <charconv>

#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

/// A `%` without two hexadecimal digits after it stands for itself.
std::string with_percents_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const char* digits = text.data() + at + 1;
    const bool is_escape =
        text[at] == '%' && at + 2 < text.size() &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += is_escape ? static_cast<char>(byte) : text[at];
    at += is_escape ? 2 : 0;
  }
  return decoded;
}

} // namespace

pair_list parse_pair_list(std::string_view text) {
  pair_list list;
  while (!text.empty()) {
    const auto comma = std::min(text.find(','), text.size());
    const auto part = trim(text.substr(0, comma));
    text.remove_prefix(std::min(comma + 1, text.size()));
    if (const auto equals = part.find('='); equals != part.npos && equals > 0)
      list.pairs.emplace_back(
          with_percents_decoded(trim(part.substr(0, equals))),
          with_percents_decoded(trim(part.substr(equals + 1))));
    else if (!part.empty())
      list.is_whole = false;
  }
  return list;
}

} // namespace troupe::core
