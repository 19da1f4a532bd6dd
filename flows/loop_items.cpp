#include "flows/loop_items.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "flows/csv.hpp"
#include "flows/embedded_json.hpp"
#include "flows/lookup.hpp"
#include "flows/suggest.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

tl::unexpected<error> too_many() {
  return fail(fmt::format("it has over {} items", most_loop_items));
}

/// Calls `take` with each line that is not blank, trimmed, and with its number,
/// for as long as `take` returns true.
template <class Take>
void for_each_line(std::string_view text, Take take) {
  for (std::size_t number = 1; !text.empty(); ++number) {
    const auto size = static_cast<std::size_t>(
        std::ranges::find_if(
            text, [](char next) { return next == '\n' || next == '\r'; }) -
        text.begin());
    if (const auto line = trim(text.substr(0, size));
        !line.empty() && !take(line, number))
      return;
    text.remove_prefix(size);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
  }
}

result<shared_value> lines_of(std::string_view text, bool are_json) {
  // The lines are counted first, so that a refusal takes no memory.
  std::size_t count = 0;
  for_each_line(text, [&](auto, auto) { return ++count <= most_loop_items; });
  if (count > most_loop_items)
    return too_many();
  value::array_t items;
  items.reserve(count);
  std::optional<error> broken;
  for_each_line(text, [&](std::string_view line, std::size_t number) {
    if (!are_json)
      items.emplace_back(line);
    else if (auto record = parse_json(line))
      items.push_back(std::move(*record));
    else
      broken = error{.message =
                         fmt::format("line {} is not one whole JSON value: {}",
                                     number, excerpt(line, 80))};
    return !broken;
  });
  if (broken)
    return fail(*broken);
  return share(std::move(items));
}

shared_value item_at(const shared_value& items, std::size_t index) {
  return {items, &(*items)[index]};
}

bool any_item_has(const shared_value& items, std::string_view name) {
  for (std::size_t at = 0; at < items->size(); ++at)
    if (field_within(item_at(items, at), name))
      return true;
  return false;
}

/// Returns the dotted names that the first items have beside `name`.
std::vector<std::string> names_beside(const shared_value& items,
                                      std::string_view name) {
  constexpr std::size_t most_sampled = 1000;
  auto above = name;
  do
    above =
        above.substr(0, above.find('.') == above.npos ? 0 : above.rfind('.'));
  while (!above.empty() && !any_item_has(items, above));
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  std::vector<shared_value> held; // Keeps the keys that `seen` points to.
  for (std::size_t at = 0; at < std::min(items->size(), most_sampled); ++at) {
    const auto& inner = held.emplace_back(
        above.empty() ? item_at(items, at)
                      : field_within(item_at(items, at), above));
    if (inner && inner->is_object())
      for (const auto& member : inner->get_ref<const value::object_t&>())
        if (names.size() < 20 * most_sampled &&
            seen.insert(member.first).second)
          names.push_back(fmt::format("{}{}{}", above, above.empty() ? "" : ".",
                                      excerpt(member.first, 80)));
  }
  return names;
}

/// Fails if the body reads a field that no item has, since every item would
/// then be sent with the braces still in it.
result<shared_value> with_fields_read(const item_source& read,
                                      shared_value items) {
  const bool is_table = read.from == item_source::source::csv;
  for (const auto& name : read.fields_read) {
    // What a cell holds is not the file's layout.
    if (items->empty() || (is_table && any_item_has(items, root_of(name))) ||
        any_item_has(items, name))
      continue;
    const auto hint = suggest(name, names_beside(items, name));
    return fail(
        fmt::format("{} '{}'{}{}",
                    is_table ? "it has no column" : "no record has the field",
                    excerpt(name), hint.empty() ? "" : "; ", hint));
  }
  return items;
}

shared_value list_of(const shared_value& held) {
  if (held->is_array())
    return held;
  auto items = value::array();
  if (held->is_string())
    if (auto inside = array_in(text_of(held)))
      return share(std::move(*inside));
  if (!held->is_null() && !trim(to_text(*held)).empty())
    items.push_back(*held);
  return share(std::move(items));
}

} // namespace

result<shared_value> items_from(const item_source& read,
                                const shared_value& held, const warner& warn) {
  using source = item_source::source;
  const auto from = read.from;
  const auto checked = [&](shared_value items) {
    return with_fields_read(read, std::move(items));
  };
  if (from == source::csv)
    return parse_csv(text_of(held), read.fields_read, most_loop_items, warn,
                     read.format)
        .map([](value rows) { return share(std::move(rows)); })
        .and_then(checked);
  if (from == source::jsonl)
    return lines_of(text_of(held), true).and_then(checked);
  if ((from == source::lines || from == source::file) && held->is_string())
    return lines_of(text_of(held), false);
  auto items = list_of(held);
  if (items->size() > most_loop_items)
    return too_many();
  return items;
}

} // namespace troupe::core
