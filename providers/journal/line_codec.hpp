#pragma once

// Keeps API keys and other secrets out of what troupe stores and prints.

#include <map>
#include <set>

#include "messages/values/value.hpp"
#include "providers/io/environment.hpp"

namespace troupe::core {

/// The values that no file may hold, keyed by the names of their variables.
using secrets = std::map<std::string, std::string>;

/// Returns whether a variable or a header of this name is likely to hold a key.
bool names_a_secret(std::string_view name);

/// Returns the host's variables that look as if they hold keys.
secrets secrets_in(const environment& host);

/// Turns values into lines of JSON that hold no secret.
class line_codec {
public:
  /// A value as short or as plain as a word is not treated as a secret. Such a
  /// value is a placeholder, and would match ordinary text.
  explicit line_codec(const secrets& known = {});

  /// Returns JSON for people and their programs, in which a secret becomes
  /// `${NAME}`.
  std::string to_show(const value& content) const;

  /// Returns JSON from which `restore` recovers every byte, UTF-8 or not.
  /// Secrets and stray bytes are encoded as characters of Unicode's private
  /// plane 16.
  std::string to_store(const value& content) const;
  void append_stored(std::string& out, const value& content) const;
  void append_stored_text(std::string& out, std::string_view text) const;

  /// Reverses `to_store`. A secret that this codec does not know, or that has
  /// changed, comes back as `withheld:NAME`, and its name is added to `lost`.
  std::optional<value> restore(std::string_view line,
                               std::set<std::string>* lost = nullptr) const;

  /// Returns whether `shown` would change `text`.
  bool finds_a_secret_in(std::string_view text) const;

  /// Returns the secrets that occur in `text`.
  std::vector<std::string> secrets_found_in(std::string_view text) const;

  /// Hides secrets as `to_show` does, but in plain text.
  std::string shown(std::string_view text) const {
    return withheld(text, false);
  }

  /// Hides secrets in an excerpt of `text`, and never cuts in the middle of
  /// one.
  std::string shown(std::string_view text, std::size_t limit) const;

private:
  struct secret {
    std::string name;
    std::string text;
    std::string in_json;
    /// The secret's name, and a short digest that detects a change.
    std::string mark;
  };

  bool holds_a_secret(std::string_view line) const;
  bool can_be_stored(std::string_view json) const;
  std::string withheld(std::string_view text, bool reversibly) const;
  std::string restored(std::string_view text,
                       std::set<std::string>* lost) const;

  std::vector<secret> secrets_; ///< The longest is first.
};

} // namespace troupe::core
