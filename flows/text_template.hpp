#pragma once

#include <functional>

#include "messages/values/context.hpp"

namespace troupe::core {

/// Takes a warning for the user.
using warner = std::function<void(std::string)>;

/// Text with `{{name}}` holes. It is split once, when it is written, so text
/// that is put into a hole is never scanned for more.
class text_template {
public:
  struct piece {
    std::string text; ///< As written, with its braces if it is a hole.
    std::string name; ///< Empty unless it is a hole.

    /// What a hole stands for. An unknown name warns and stays as written.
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

  /// Like `render`, but an unknown name is empty text.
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
