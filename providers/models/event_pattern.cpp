#include "providers/models/event_pattern.hpp"

#include <span>

#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

constexpr std::size_t no_filling = std::string_view::npos;

/// Measures the inside of a string that means just what it spells.
std::size_t size_of_plain_text(std::string_view rest) {
  bool is_ascii = true;
  for (std::size_t at = 0; at < rest.size(); ++at) {
    const auto next = static_cast<unsigned char>(rest[at]);
    if (next == '"')
      return is_ascii || is_utf8(rest.substr(0, at)) ? at : no_filling;
    if (next < ' ' || next == '\\')
      break;
    is_ascii = is_ascii && next < 0x80;
  }
  return no_filling;
}

std::size_t size_of_whole_number(std::string_view rest) {
  std::size_t size = 0;
  while (size < rest.size() && rest[size] >= '0' && rest[size] <= '9')
    ++size;
  return size == 0 || size > 18 || (size > 1 && rest[0] == '0') ? no_filling
                                                                : size;
}

} // namespace

void event_pattern::learn(std::string_view event, std::string_view name) {
  hole_count_ = 0;
  // With no escape anywhere, each quote opens or closes a string, and a name
  // has only one spelling.
  if (event.size() > 4096 || event.find('\\') != event.npos)
    return;
  event_ = event;
  if (!add_hole(name, filling::text))
    return;
  add_hole("obfuscation", filling::padding);
  add_hole("sequence_number", filling::number);
}

bool event_pattern::add_hole(std::string_view name, filling is) {
  const std::string_view event = event_;
  const auto find_quoted = [&](std::size_t from) {
    auto at = event.find(name, from);
    while (at != event.npos &&
           (event[at - 1] != '"' ||
            !event.substr(at + name.size()).starts_with('"')))
      at = event.find(name, at + 1);
    return at;
  };
  const auto at = find_quoted(1);
  if (at == event.npos || find_quoted(at + 1) != event.npos)
    return false;
  auto rest = event.substr(at + name.size() + 1);
  const auto pass = [&rest](char wanted) {
    const bool is_there = rest.starts_with(wanted);
    rest.remove_prefix(is_there ? 1 : 0);
    return is_there;
  };
  if (!pass(':'))
    return false;
  pass(' ');
  if (is != filling::number && !pass('"'))
    return false;
  const auto size = is == filling::number ? size_of_whole_number(rest)
                                          : size_of_plain_text(rest);
  if (size == no_filling)
    return false;
  const auto start = event.size() - rest.size();
  auto place = hole_count_++;
  for (; place > 0 && holes_.at(place - 1).start > start; --place)
    holes_.at(place) = holes_.at(place - 1);
  holes_.at(place) = {start, start + size, is};
  return true;
}

std::optional<std::string_view>
event_pattern::text_in(std::string_view event) const {
  const std::string_view known = event_;
  std::optional<std::string_view> text;
  std::size_t from = 0;
  for (const auto& next : std::span{holes_}.first(hole_count_)) {
    if (!event.starts_with(known.substr(from, next.start - from)))
      return std::nullopt;
    event.remove_prefix(next.start - from);
    const auto size = next.is == filling::number ? size_of_whole_number(event)
                                                 : size_of_plain_text(event);
    if (size == no_filling)
      return std::nullopt;
    if (next.is == filling::text)
      text = event.substr(0, size);
    event.remove_prefix(size);
    from = next.end;
  }
  return event == known.substr(from) ? text : std::nullopt;
}

} // namespace troupe::core
