#pragma once

// What the table of keys (keys.hpp) says about one key of the workflow
// language.

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace troupe::core::config {

enum class host_path : std::uint8_t { no, folder, file };

/// The values that a key takes. The loader and the schema both follow from it.
struct value_type {
  /// A JSON Schema, in which `@name` refers to a definition of
  /// schema_shapes.json. A lone `@name` needs no quotes.
  std::string_view schema = "{}";
  double least = 0;
  double most = 0;
  bool schema_lacks_range = false; ///< The generator must add the two limits.
  std::string_view words{};        ///< The choices, separated by spaces.
  bool is_trimmed = false;
  /// The loader makes such a path absolute, and checks that it exists.
  host_path path = host_path::no;
};

namespace types {

inline constexpr value_type anything{};
inline constexpr value_type text{"@text"};
inline constexpr value_type trimmed_text{.schema = "@text", .is_trimmed = true};
inline constexpr value_type host_folder{.schema = "@text",
                                        .path = host_path::folder};
inline constexpr value_type host_file{.schema = "@text",
                                      .path = host_path::file};
inline constexpr value_type texts{"@texts"};
inline constexpr value_type pairs{"@pairs"};
inline constexpr value_type flag{"@flag"};
inline constexpr value_type count{"@count", 1};
inline constexpr value_type count_or_template{
    R"({"anyOf": ["@count", {"type": "string", "pattern": "\\{\\{"}]})", 1};
inline constexpr value_type seconds{"@seconds", 0.001, 1e7};
inline constexpr value_type long_seconds{"@long_seconds", 1, 1e7};

constexpr value_type number(double least, double most) {
  return {R"({"allOf": ["@number"]})", least, most, true};
}

constexpr value_type whole_number(double least) {
  return {R"({"allOf": ["@whole_number"]})", least, 0, true};
}

/// An enum that stores the choice has its enumerators in the order of `words`.
/// A `bool` is true for the last word.
constexpr value_type one_of(std::string_view words) {
  return {.words = words};
}

/// A type that only a JSON Schema describes. Such a type has no limits, so it
/// does not suit a key that is read as a number.
constexpr value_type shape(std::string_view schema) {
  return {schema};
}

} // namespace types

enum class key_use : std::uint8_t {
  read,
  ignored,     ///< The key is accepted, and changes nothing.
  unsupported, ///< The key is PraisonAI's, and must be empty.
};

/// Spellings of a key, in order of precedence.
using key_names = std::span<const std::string_view>;

struct key {
  constexpr key() = default;

  constexpr key(const char* called, value_type takes,
                std::string_view about = {})
      : name(called), spellings{called}, type(takes), description(about) {}

  constexpr key also(std::string_view alias) const {
    auto changed = *this;
    changed.spellings.at(changed.spelling_count++) = alias;
    return changed;
  }

  /// States the default, as JSON, for editors to show.
  constexpr key by_default(std::string_view json) const {
    auto changed = *this;
    changed.default_json = json;
    return changed;
  }

  /// Keeps editors from suggesting the key.
  constexpr key hidden() const {
    auto changed = *this;
    changed.is_suggested = false;
    return changed;
  }

  constexpr key used_as(key_use how) const {
    auto changed = *this;
    changed.use = how;
    return changed;
  }

  /// Marks a key of `sandbox` that a provider honours only if its traits list
  /// the key. In `hint`, `{0}` and `{1}` are the first two providers that do.
  constexpr key
  opt_in(std::string_view hint = "remove it, or run on {0}") const {
    auto changed = *this;
    changed.opt_in_hint = hint;
    return changed;
  }

  constexpr operator key_names() const {
    return {spellings.data(), spelling_count};
  }
  constexpr key_names main_name() const { return key_names{*this}.first(1); }
  constexpr key_names aliases() const { return key_names{*this}.subspan(1); }

  const char* name = "";
  std::array<std::string_view, 3> spellings{}; ///< The name, then the aliases.
  std::size_t spelling_count = 1;
  value_type type{};
  std::string_view description{};
  std::string_view default_json{};
  std::string_view opt_in_hint{}; ///< Empty unless the key is `opt_in`.
  key_use use = key_use::read;
  bool is_suggested = true;
};

constexpr key ignored(const char* name) {
  return key{name, types::shape("@ignored")}.hidden().used_as(key_use::ignored);
}

constexpr key unsupported(const char* name) {
  return key{name, types::shape("@unsupported")}.hidden().used_as(
      key_use::unsupported);
}

} // namespace troupe::core::config
