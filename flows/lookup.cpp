#include "flows/lookup.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/chrono.h>

#include "messages/interfaces/builtin_source.hpp"
#include "messages/values/mapping.hpp"
#include "messages/values/random_uuid.hpp"

namespace troupe::core {
namespace {

constexpr std::array<std::string_view, 7> builtin_names{
    "today", "date", "now", "timestamp", "year", "month", "uuid"};

shared_value whole_name(std::string_view name, const step_context& context,
                        bool for_a_field) {
  if (name == "previous_output") {
    const auto& previous = context.previous;
    return !previous.text ? share("")
           : for_a_field  ? previous.data
                          : previous.text;
  }
  if (auto bound = context.variables.find(name))
    return bound;
  if (name == "topic")
    return context.variables.find(implied_topic);
  if (std::find(builtin_names.begin(), builtin_names.end(), name) !=
      builtin_names.end())
    return builtin_values(context.builtins)[std::string{name}];
  return nullptr;
}

shared_value member(const shared_value& whole, std::string_view name) {
  if (whole->is_object())
    return member_of(whole, name);
  // `output_json` unwraps a mapping that holds nothing but `items`.
  if (whole->is_array() && name == "items")
    return whole;
  std::size_t index = 0;
  const auto* end = name.data() + name.size();
  if (const auto read = std::from_chars(name.data(), end, index);
      whole->is_array() && read.ec == std::errc{} && read.ptr == end &&
      index < whole->size())
    return {whole, &(*whole)[index]};
  return nullptr;
}

} // namespace

std::string_view root_of(std::string_view name) {
  return name.substr(0, name.find('.'));
}

shared_value look_up(std::string_view name, const step_context& context) {
  // A step's name or a column's may itself hold a dot.
  if (auto whole = whole_name(name, context, false))
    return whole;
  const auto root = root_of(name);
  auto whole = whole_name(root, context, true);
  return root.size() < name.size()
             ? field_within(std::move(whole), name.substr(root.size() + 1))
             : whole;
}

shared_value field_within(shared_value whole, std::string_view name) {
  while (whole) {
    if (whole->is_string())
      whole = json_within(whole);
    const auto part = root_of(name);
    if (auto rest = member(whole, name); rest || part.size() == name.size())
      return rest;
    whole = member(whole, part);
    name.remove_prefix(part.size() + 1);
  }
  return nullptr;
}

bindings builtin_values(builtin_source* source) {
  if (source != nullptr)
    return source->next_builtins();
  const auto seconds = std::time(nullptr);
  const auto local = fmt::localtime(seconds);
  const auto spelt = [&](const char* pattern) {
    return share(fmt::format(fmt::runtime(pattern), local));
  };
  return {
      {"today", spelt("{:%B %d, %Y}")},
      {"date", spelt("{:%Y-%m-%d}")},
      {"now", spelt("{:%Y-%m-%dT%H:%M:%S}")},
      {"timestamp", share(seconds)},
      {"year", spelt("{:%Y}")},
      {"month", spelt("{:%B}")},
      {"uuid", share(random_uuid())},
  };
}

} // namespace troupe::core
