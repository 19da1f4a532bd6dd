#pragma once

// The regular expressions and formats of JSON Schema.

#include <cstdint>
#include <memory>
#include <string_view>

#include "messages/values/result.hpp"

namespace troupe::core {

/// An ECMAScript regular expression. PCRE2 runs it, because zod and pydantic
/// write lookaheads, and because PCRE2 neither locks nor recurses.
class schema_pattern {
public:
  static result<schema_pattern> compile(std::string_view written);

  /// Returns the pattern of a `format`. Fails for one that is only a label.
  static result<schema_pattern> of_format(std::string_view name);

  /// Searches `text`, and takes the work from `steps_left`. A search that runs
  /// out of steps or memory gives up, and leaves no steps.
  bool is_found_in(std::string_view text, std::int64_t& steps_left) const;

private:
  std::shared_ptr<const void> code_;
};

} // namespace troupe::core
