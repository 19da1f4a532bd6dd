#pragma once

#include "messages/text/exception_text.hpp"
#include "messages/values/result.hpp"

namespace troupe::core {

/// Runs `work`, and turns whatever it throws into an error. Work on a thread of
/// its own needs this: an exception that left the thread would end the host
/// process before its sandboxes were released.
template <class Work>
auto guarded(Work work) {
  using returned = decltype(work());
  using outcome =
      std::conditional_t<std::is_void_v<returned>, result<void>, returned>;
  try {
    if constexpr (std::is_void_v<returned>) {
      work();
      return outcome{};
    } else {
      return work();
    }
  } catch (...) {
    return outcome{fail(text_of(std::current_exception()))};
  }
}

} // namespace troupe::core
