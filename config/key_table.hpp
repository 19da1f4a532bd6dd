#pragma once

// The machinery of the table in keys.hpp: a row joins a key to the place that
// stores its value and to its field in the public API.

#include <stdexcept>

#include "config/key_values.hpp"

namespace troupe::core::config {

/// Says how a key's value is kept in a `Target`. All of the members are null
/// for a key that the loader's own code reads.
template <class Target>
struct storage {
  void (*read)(const key_source&, const key&, Target&) = nullptr;

  // The check of a provider's keys needs the rest, so only `sandbox` has them.
  bool (*is_set)(const key&, const Target&) = nullptr;
  void (*clear)(const key&, Target&) = nullptr;
  /// Applies a function to the value of a `host_folder` or a `host_file`.
  void (*change_path)(const key&, Target&,
                      const std::function<void(std::filesystem::path&)>&) =
      nullptr;
  bool is_safeguard = false;

  /// Marks a key that protects the user while `restricts` is true. Other
  /// defaults are dropped for a provider that cannot honour them, but a
  /// safeguard stays and is refused.
  constexpr storage safeguard(bool (*restricts)(const key&,
                                                const Target&)) const {
    return {.read = read, .is_set = restricts, .is_safeguard = true};
  }
};

template <class Target, auto First, auto... Rest>
constexpr storage<Target> storage_in_member() {
  storage<Target> made{
      [](const key_source& from, const key& wanted, Target& into) {
        read_value(from, wanted, ((into.*First).*....*Rest));
      }};
  if constexpr (std::is_same_v<Target, sandbox_settings>) {
    made.is_set = [](const key&, const Target& all) {
      const Target unset;
      return ((all.*First).*....*Rest) != ((unset.*First).*....*Rest);
    };
    made.clear = [](const key&, Target& all) {
      const Target unset;
      ((all.*First).*....*Rest) = ((unset.*First).*....*Rest);
    };
    if constexpr (std::is_same_v<decltype(First),
                                 std::filesystem::path Target::*>)
      made.change_path = [](const key&, Target& all, const auto& change) {
        change(all.*First);
      };
  }
  return made;
}

template <class Class, class Member>
Class class_of(Member Class::*);

/// Stores the value in a member, or in a member of a member.
template <auto First, auto... Rest>
inline constexpr auto
    member = storage_in_member<decltype(class_of(First)), First, Rest...>();

/// Stores the value as a `T` in the target's `named` settings, so that the key
/// needs no member. Empty text, or an empty list, counts as not given.
template <class T>
struct stored_by_name {
  template <class Target>
  constexpr operator storage<Target>() const {
    storage<Target> made{
        [](const key_source& from, const key& wanted, Target& into) {
          auto content = into.named.template get<T>(wanted.name);
          if (!read_value(from, wanted, content))
            return;
          if constexpr (requires { content->empty(); })
            if (content->empty())
              return into.named.erase(wanted.name);
          into.named.set(wanted.name, std::move(*content));
        }};
    made.is_set = [](const key& wanted, const Target& all) {
      return all.named.template get<T>(wanted.name).has_value();
    };
    made.clear = [](const key& wanted, Target& all) {
      all.named.erase(wanted.name);
    };
    if constexpr (std::is_same_v<T, std::filesystem::path>)
      made.change_path = [](const key& wanted, Target& all,
                            const auto& change) {
        if (auto path = all.named.template get<T>(wanted.name)) {
          change(*path);
          all.named.set(wanted.name, std::move(*path));
        }
      };
    return made;
  }
};

template <class T>
inline constexpr stored_by_name<T> by_name{};

/// Reads the key with a function of its own, in the key's turn.
template <class Target>
constexpr storage<Target> read_by(void (*read)(const key_source&, const key&,
                                               Target&)) {
  return {read};
}

/// Leaves the key to the code that reads its mapping.
inline constexpr struct {
  template <class Target>
  constexpr operator storage<Target>() const {
    return {};
  }
} own_reader;

/// Writes one field of the public struct `Given` as its key. The lowering
/// defines this template, because config/ may not include the public headers.
template <class Given>
struct public_field;

/// The loader and the schema discard a row's public field.
template <>
struct public_field<void> {
  constexpr public_field() = default;

  template <class Getter>
  constexpr public_field(Getter) {}
};

/// Names a key's field in the public API. The lambda is generic, so the name is
/// looked up only where the lowering calls it.
#define TROUPE_FIELD(field)                                                    \
  [](const auto& given) -> auto& {                                             \
    return given.field;                                                        \
  }

template <class Target, class Given>
struct key_row {
  config::key key;
  storage<Target> stored{};
  public_field<Given> field{};
};

/// The keys of one mapping, or one group of the keys of a step.
template <class Target, class Given, std::size_t Size>
struct key_table {
  /// Finds a key while compiling, so a misspelt name does not compile.
  consteval const key& operator[](std::string_view name) const {
    for (const auto& row : rows)
      if (row.key.name == name)
        return row.key;
    throw std::invalid_argument{"the table has no key of this name"};
  }

  /// Reads each key whose row says where its value is stored.
  void read(const key_source& from, Target& into) const {
    for (const auto& row : rows)
      if (row.stored.read != nullptr)
        row.stored.read(from, row.key, into);
  }

  /// Accepts the ignored keys, and reports the unsupported keys that have a
  /// value. Returns true if it reported any.
  bool skip_unread(fields& keys) const {
    bool reported = false;
    for (const auto& row : rows)
      if (row.key.use == key_use::ignored)
        keys.accept(row.key);
      else if (row.key.use == key_use::unsupported)
        reported = keys.unsupported(row.key) || reported;
    return reported;
  }

  std::array<key_row<Target, Given>, Size> rows;
};

/// The target of a table whose keys all have their own readers.
struct no_target {};

template <class Target, class Given, std::size_t Size>
constexpr key_table<Target, Given, Size>
make_table(const key_row<Target, Given> (&rows)[Size]) {
  return {std::to_array(rows)};
}

} // namespace troupe::core::config
