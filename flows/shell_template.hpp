#pragma once

#include "flows/text_template.hpp"
#include "messages/values/sandbox_calls.hpp"

namespace troupe::core {

/// A shell script with `{{name}}` holes. Each hole becomes a reference to a
/// shell variable, quoted to suit its place, and its value travels apart from
/// the script. A misjudged place could spoil the quoting, but never turn a
/// value into syntax.
class shell_template {
public:
  shell_template() = default;
  explicit shell_template(const text_template& written);

  /// Returns a command with its `script` and `arguments` filled in.
  result<run_command> render(const step_context& context,
                             const warner& warn) const;

  /// Describes the command to a person: the script as written, and then a line
  /// for each value.
  std::string described(const run_command& rendered) const;

  const std::string& written() const { return written_; }

private:
  struct hole {
    text_template::piece source;
    /// Shells evaluate the content of a variable inside `$(( ))`.
    bool in_arithmetic = false;
  };

  friend class script_rewriter;

  std::string written_;
  std::string script_;
  std::vector<hole> holes_;
};

} // namespace troupe::core
