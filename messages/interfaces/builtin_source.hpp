#pragma once

#include "messages/values/context.hpp"

namespace troupe::core {

/// Supplies the values of the built-in variables, such as `today`, `now` and
/// `uuid`.
class builtin_source {
public:
  virtual bindings next_builtins() = 0;

protected:
  ~builtin_source() = default;
};

} // namespace troupe::core
