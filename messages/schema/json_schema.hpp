#pragma once

// Checks values against a JSON Schema.

#include <memory>
#include <string>
#include <vector>

#include "messages/values/result.hpp"
#include "messages/values/value.hpp"

namespace troupe::core {

/// A schema of draft 7, in which the spellings of drafts 4 to 2020-12 work too.
/// Any thread may use one. Nothing here fetches, blocks or takes a lock, and
/// the work of a check is bounded by the size of the value.
class json_schema {
public:
  /// Fails, naming the place, if the schema is wrong or has a keyword that
  /// cannot be checked.
  static result<std::shared_ptr<const json_schema>>
  compile(const value& written);

  virtual ~json_schema() = default;

  /// Returns nothing if `given` fits. Otherwise returns its first few problems,
  /// such as "'tags[1]' must be a string, not 7".
  virtual std::vector<std::string> problems(const value& given) const = 0;
};

} // namespace troupe::core
