#pragma once

// Decides which values are secrets, and in which forms they may turn up.

#include <map>
#include <set>

#include "providers/io/environment.hpp"

namespace troupe::core {

/// The values that no file may hold.
struct secrets {
  /// Adds a value, and apart from it any password inside it.
  void add(const std::string& name, const std::string& content);

  /// Adds only the passwords inside a value, such as that of a database's URL.
  void add_passwords_in(const std::string& name, std::string_view content);

  /// Adds a variable of a run, if its name or its value says that it is secret.
  void add_variable(std::string_view name, const std::string& content);

  /// Adds the values of `other` whose names are new.
  void merge(secrets other);

  std::map<std::string, std::string> values; ///< By their variables' names.
  /// The names whose values a workflow gives under `secrets`.
  std::set<std::string> declared;
};

/// The names of the secrets among a run's variables begin so.
inline constexpr std::string_view variable_secret_prefix = "var.";

/// Returns whether a variable or a header of this name is likely to hold a key.
bool names_a_secret(std::string_view name);

/// The same for a name that may well be data's own, such as `sort_key`.
bool names_a_credential(std::string_view name);

/// The narrower guess of release 0.1.0, on which stored digests depend.
bool named_a_secret_in_first_release(std::string_view name);

/// Tells a path, which turns up in any command's output, from a key that begins
/// with a slash.
bool is_a_path(const std::string& content);

/// Returns the host's variables that look as if they hold keys.
secrets secrets_in(const environment& host);

/// Returns the value itself, and then what escaping may make or leave of it. A
/// form as short or as plain as a word is left out, since it would match
/// ordinary text.
std::vector<std::string> forms_of_secret(std::string_view written,
                                         bool is_declared);

} // namespace troupe::core
