#pragma once

#include "flows/text_template.hpp"

namespace troupe::core {

/// A test such as `{{grade}} >= 7`. The operator is found in the text as it is
/// written, so nothing that is filled in can change it.
class condition {
public:
  condition() = default;
  explicit condition(std::string_view written);
  explicit condition(native function) : function_(std::move(function)) {}

  /// If the function is set, the caller runs it in place of `holds`.
  const native& function() const { return function_; }

  const std::string& written() const { return written_; }

  /// Fails if an ordering is asked of text that is not a number.
  result<bool> holds(const step_context& context, const warner& warn) const;

  /// Explains why the condition is unlikely to mean what its author meant, or
  /// returns empty text.
  std::string likely_mistake() const;

private:
  native function_;
  std::string written_;
  bool negated_ = false;
  std::string_view operator_;
  text_template left_;
  text_template right_;
};

/// Whether `text` holds `phrase` as whole words, in any case, and not directly
/// after the word "not".
bool mentions(std::string_view text, std::string_view phrase);

} // namespace troupe::core
