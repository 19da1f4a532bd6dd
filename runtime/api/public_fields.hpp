#pragma once

// Writes the fields of a public struct as the keys that config/keys.hpp gives
// them.

#include "config/keys.hpp"
#include "runtime/api/lowering.hpp"

namespace troupe {

namespace keys_of = core::config::keys_of;

/// Writes one field, unless the field is empty.
template <class T>
void write_field(lowering& low, const core::config::key& as, const T& given,
                 value& into);

} // namespace troupe

template <class Given>
struct troupe::core::config::public_field {
  constexpr public_field() = default;

  template <class Getter>
  constexpr public_field(Getter)
      : write(
            [](lowering& low, const key& as, const Given& given, value& into) {
              troupe::write_field(low, as, Getter{}(given), into);
            }),
        exists(true) {}

  void (*write)(lowering&, const key&, const Given&, value&) = nullptr;
  /// Sanitizers keep a constant expression from comparing `write` with null.
  bool exists = false;
};

namespace troupe {

/// Writes the public fields of one table, in the order of its rows.
template <class Table, class Given>
void write_fields(lowering& low, const Table& table, const Given& given,
                  value& into) {
  for (const auto& row : table.rows)
    if (row.field.exists)
      row.field.write(low, row.key, given, into);
}

/// The public fields of several tables, in an order of their own.
template <class Given, std::size_t Capacity>
struct ordered_fields {
  struct entry {
    const core::config::key* key = nullptr;
    core::config::public_field<Given> field;
  };

  void write(lowering& low, const Given& given, value& into) const {
    for (const auto& [key, field] : std::span{entries}.first(size))
      field.write(low, *key, given, into);
  }

  std::array<entry, Capacity> entries{};
  std::size_t size = 0;
};

/// Orders fields that release 0.1.0 wrote in another order than their rows'.
/// The order is part of the digest that guards a resume, so `released_order` is
/// a record and is never edited. The fields that it does not name follow it.
template <class Given, class... Tables>
consteval auto public_fields(std::string_view released_order,
                             const Tables&... tables) {
  ordered_fields<Given, (std::tuple_size_v<decltype(Tables::rows)> + ...)> made;
  const auto add = [&](const auto& table) {
    for (const auto& row : table.rows)
      if (row.field.exists)
        made.entries[made.size++] = {&row.key, row.field};
  };
  (add(tables), ...);
  auto next = made.entries.begin();
  const auto end = next + made.size;
  while (!released_order.empty()) {
    const auto name = released_order.substr(0, released_order.find(' '));
    released_order.remove_prefix(
        std::min(name.size() + 1, released_order.size()));
    const auto found = std::find_if(next, end, [name](const auto& entry) {
      return entry.key->name == name;
    });
    if (found == end)
      throw std::invalid_argument{"a released key has lost its public field"};
    std::rotate(next++, found, found + 1);
  }
  return made;
}

template <class T>
void write_field(lowering& low, const core::config::key& as, const T& given,
                 value& into) {
  const auto choose = [&](auto index) {
    into[as.name] = choices_of(as).at(static_cast<std::size_t>(index));
  };
  if constexpr (std::is_same_v<T, expression> || std::is_same_v<T, llm>) {
    set_if_given(into, as.name, low.write(given));
  } else if constexpr (std::is_same_v<T, std::vector<step>>) {
    if (!given.empty())
      into[as.name] = low.write(given);
  } else if constexpr (std::is_same_v<T, std::vector<tool_ref>>) {
    into[as.name] = low.define(given);
  } else if constexpr (std::is_same_v<T, std::optional<provider>>) {
    if (given)
      into[as.name] = low.write(*given);
  } else if constexpr (std::is_same_v<T, packages>) {
    value nested;
    write_fields(low, keys_of::packages<T>, given, nested);
    set_if_given(into, as.name, nested);
  } else if constexpr (std::is_enum_v<T>) {
    if (given != T{}) // The first enumerator is the default.
      choose(given);
  } else if constexpr (requires {
                         requires std::is_enum_v<typename T::value_type>;
                       }) {
    if (given)
      choose(*given);
  } else if constexpr (std::is_same_v<T, bool>) {
    if (given && !as.type.words.empty())
      choose(choices_of(as).size() - 1);
    else
      set_if_given(into, as.name, given);
  } else {
    set_if_given(into, as.name, given);
  }
}

} // namespace troupe
