#pragma once

#include "messages/values/context.hpp"

namespace troupe::core {

/// Gives `today`, `now`, `uuid` and the rest.
class builtin_source {
public:
  virtual bindings next_builtins() = 0;

protected:
  ~builtin_source() = default;
};

} // namespace troupe::core
