#pragma once

// Keeps API keys and other secrets out of what troupe stores and prints.

#include "messages/values/value.hpp"
#include "providers/journal/secrets.hpp"

namespace troupe::core {

/// Turns values into lines of JSON that hold no secret.
class line_codec {
public:
  explicit line_codec(const secrets& known = {});

  /// Returns a codec of only the secrets that no model may see, or null if
  /// there are none.
  const line_codec* for_models() const {
    return declares_all_ ? this : declared_.get();
  }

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
  std::shared_ptr<const line_codec> declared_;
  bool declares_all_ = false;
};

} // namespace troupe::core
