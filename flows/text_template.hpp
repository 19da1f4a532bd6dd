#pragma once

#include <functional>

#include "messages/values/context.hpp"

namespace troupe::core {

/// Receives a warning for the user.
using warner = std::function<void(std::string)>;

/// Text with `{{name}}` holes. The text is split once, when the template is
/// made, so a value that fills a hole is never scanned for more holes.
class text_template {
public:
  struct piece {
    std::string text;     ///< The text as written, with a hole's braces.
    std::string name;     ///< Empty unless the piece is a hole.
    bool as_json = false; ///< The hole is written `{{name | json}}`.

    /// Returns the hole's value, or null if its name is unknown.
    shared_value find(const step_context& context) const;

    /// Returns the hole's value. An unknown name warns, and stays as written.
    shared_value fill(const step_context& context, const warner& warn) const;
  };

  text_template() = default;

  /// With `single_brace_topic`, as in a team, `{topic}` is a hole too.
  explicit text_template(std::string_view written,
                         bool single_brace_topic = false);

  static text_template literal(std::string text);

  text_template& operator+=(const text_template& more);

  /// Throws `std::length_error` past 256 MiB, as a string would at its limit.
  std::string render(const step_context& context, const warner& warn) const;

  /// Works as `render` does, but an unknown name becomes empty text.
  std::string render_blanking(const step_context& context) const;

  bool reads(std::string_view variable) const;
  bool empty() const { return pieces_.empty(); }
  std::string written() const;
  const std::vector<piece>& pieces() const { return pieces_; }

private:
  std::vector<piece> pieces_;
};

/// Renders every text inside a value.
value render_all(const value& written, const step_context& context,
                 const warner& warn);

} // namespace troupe::core
