#pragma once

#include <map>
#include <set>

#include "messages/values/value.hpp"
#include "providers/io/environment.hpp"

namespace troupe::core {

/// Values that no file may hold, each by the name of its variable.
using secrets = std::map<std::string, std::string>;

/// Whether a variable or a header of this name is likely to hold a key.
bool names_a_secret(std::string_view name);

/// The variables of the host that look as if they hold keys.
secrets secrets_in(const environment& host);

/// Turns values into lines of JSON that hold no secret.
class line_codec {
public:
  /// A value as short or as plain as a word is no secret: it is a placeholder,
  /// and would be found in any text.
  explicit line_codec(const secrets& known = {});

  /// For people and their programs. A secret becomes `${NAME}`.
  std::string to_show(const value& content) const;

  /// For `restore`, which gives back every byte, UTF-8 or not. Secrets and
  /// stray bytes travel as characters of the private plane 16.
  std::string to_store(const value& content) const;
  void append_stored(std::string& out, const value& content) const;
  void append_stored_text(std::string& out, std::string_view text) const;

  /// A secret that is not known here, or has changed, comes back as
  /// `withheld:NAME`, and its name is added to `lost`.
  std::optional<value> restore(std::string_view line,
                               std::set<std::string>* lost = nullptr) const;

  /// As `to_show`, for plain text.
  std::string shown(std::string_view text) const {
    return withheld(text, false);
  }

  /// The same for an excerpt, in which no cut may leave half of a secret.
  std::string shown(std::string_view text, std::size_t limit) const;

private:
  struct secret {
    std::string name;
    std::string text;
    std::string in_json;
    std::string mark; ///< Its name, and enough of a digest to tell a change.
  };

  bool holds_a_secret(std::string_view line) const;
  bool can_be_stored(std::string_view json) const;
  std::string withheld(std::string_view text, bool reversibly) const;
  std::string restored(std::string_view text,
                       std::set<std::string>* lost) const;

  std::vector<secret> secrets_; ///< The longest first.
};

} // namespace troupe::core
