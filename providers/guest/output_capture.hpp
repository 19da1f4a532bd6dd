#pragma once

#include <algorithm>
#include <string_view>

#include "messages/values/sandbox_calls.hpp"

namespace troupe::core::guest {

/// Keeps the start and the end of a stream of any length.
class output_capture {
public:
  explicit output_capture(std::size_t keep) : half_((keep + 1) / 2) {}

  void append(std::string_view bytes) {
    const auto room = std::min(half_ - kept_.head.size(), bytes.size());
    kept_.head += bytes.substr(0, room);
    bytes.remove_prefix(room);
    if (bytes.size() > half_) {
      kept_.left_out += kept_.tail.size() + bytes.size() - half_;
      kept_.tail.clear();
      bytes.remove_prefix(bytes.size() - half_);
    }
    kept_.tail += bytes;
    if (kept_.tail.size() > 2 * half_)
      shorten_tail();
  }

  captured take() {
    shorten_tail();
    return std::move(kept_);
  }

private:
  void shorten_tail() {
    const auto excess = kept_.tail.size() - std::min(kept_.tail.size(), half_);
    kept_.left_out += excess;
    kept_.tail.erase(0, excess);
  }

  std::size_t half_;
  captured kept_;
};

} // namespace troupe::core::guest
