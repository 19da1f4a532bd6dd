#pragma once

#include <exception>
#include <string>

namespace troupe::core {

/// Returns the message of any exception.
inline std::string text_of(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& known) {
    return known.what();
  } catch (...) {
    return "an exception of an unknown type";
  }
}

} // namespace troupe::core
