#pragma once

#include <algorithm>
#include <string_view>

#include "messages/values/sandbox_calls.hpp"

namespace troupe::core::guest {

/// The most that all the `kept_output` files of a sandbox hold.
inline constexpr std::size_t most_kept_output = 256 * 1024 * 1024;

/// Names a `kept_output` file, from the slash on. The name comes from what is
/// shown, so that the same output gives the same result in every run.
inline std::string kept_name(const command_outcome& shown) {
  std::uint64_t digest = 0;
  for (const auto* stream : {&shown.out, &shown.err})
    digest = digest * 31 + stable_digest(stream->head + stream->tail) +
             stream->left_out;
  return "/" + std::to_string(digest % 10'000'000'000) + ".txt";
}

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
