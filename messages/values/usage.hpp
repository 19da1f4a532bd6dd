#pragma once

// What model calls have used.

#include <cstdint>
#include <optional>

namespace troupe::core {

struct token_usage {
  std::uint64_t input = 0;
  std::uint64_t output = 0;
  std::uint64_t cached = 0; ///< The part of `input` that a prompt cache served.
  std::uint64_t estimated = 0;     ///< For the budget, if the server gave none.
  std::uint64_t cache_written = 0; ///< The part of `input` that went into it.
  /// In US dollars. It is unknown if any part of a sum had no price.
  std::optional<double> cost;

  bool is_unpriced() const { return !cost && input + output + estimated > 0; }

  token_usage& operator+=(const token_usage& more) {
    if (is_unpriced() || more.is_unpriced())
      cost.reset();
    else if (more.cost)
      cost = cost.value_or(0) + *more.cost;
    input += more.input;
    output += more.output;
    cached += more.cached;
    estimated += more.estimated;
    cache_written += more.cache_written;
    return *this;
  }
};

struct model_usage {
  token_usage tokens;
  std::uint64_t calls = 0;

  void add(const token_usage& more, std::uint64_t more_calls = 1) {
    tokens += more;
    calls += more_calls;
  }
};

} // namespace troupe::core
