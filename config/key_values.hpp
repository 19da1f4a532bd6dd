#pragma once

// Reads the value of a regular key into the C++ type that stores it. Each
// `read_value` returns false, and leaves `into` alone, if the key is absent or
// its value is wrong.

#include "config/fields.hpp"
#include "flows/command_secrets.hpp"
#include "flows/text_template.hpp"
#include "messages/interfaces/catalogue.hpp"

namespace troupe::core::config {

/// The mapping that is being read, and what reading it may need.
struct key_source {
  fields& keys;
  const core::catalogue* catalogue = nullptr; ///< Set for `sandbox` only.
  bool is_team = false; ///< In a team, `{topic}` is a template's hole too.
};

bool read_value(const key_source& from, const key& wanted, std::string& into);
bool read_value(const key_source& from, const key& wanted,
                std::filesystem::path& into);
bool read_value(const key_source& from, const key& wanted, bool& into);
bool read_value(const key_source& from, const key& wanted, std::size_t& into);
bool read_value(const key_source& from, const key& wanted, double& into);
bool read_value(const key_source& from, const key& wanted,
                std::chrono::milliseconds& into);

/// Empty text counts as absent.
bool read_value(const key_source& from, const key& wanted, text_template& into);

/// A list replaces the list that `into` held.
bool read_value(const key_source& from, const key& wanted,
                std::vector<std::string>& into);

/// Pairs are added to the pairs that `into` held.
bool read_value(const key_source& from, const key& wanted, text_pairs& into);

command_secrets read_secrets(fields& keys, const key& wanted);

template <class Enum>
requires std::is_enum_v<Enum>
bool read_value(const key_source& from, const key& wanted, Enum& into) {
  const auto index = from.keys.choice(wanted);
  if (index)
    into = static_cast<Enum>(*index);
  return index.has_value();
}

template <class T>
bool read_value(const key_source& from, const key& wanted,
                std::optional<T>& into) {
  auto read = into.value_or(T{});
  if (!read_value(from, wanted, read))
    return false;
  into = std::move(read);
  return true;
}

} // namespace troupe::core::config
