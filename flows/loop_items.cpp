#include "flows/loop_items.hpp"

#include <fmt/format.h>

#include "flows/csv.hpp"
#include "flows/embedded_json.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

tl::unexpected<error> too_many() {
  return fail(fmt::format("it has over {} items", most_loop_items));
}

result<shared_value> lines_of(std::string_view text) {
  auto lines = value::array();
  while (!text.empty()) {
    // The text is split a slice at a time, so that the limit bounds memory too.
    const auto slice = text.substr(0, text.find_first_of("\r\n", 1U << 20U));
    text.remove_prefix(slice.size());
    for (const auto line : nonblank_lines(slice))
      lines.push_back(line);
    if (lines.size() > most_loop_items)
      return too_many();
  }
  return share(std::move(lines));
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
  if (from == source::csv)
    return parse_csv(text_of(held), read.fields_read, most_loop_items, warn)
        .map([](value rows) { return share(std::move(rows)); });
  if ((from == source::lines || from == source::file) && held->is_string())
    return lines_of(text_of(held));
  auto items = list_of(held);
  if (items->size() > most_loop_items)
    return too_many();
  return items;
}

} // namespace troupe::core
