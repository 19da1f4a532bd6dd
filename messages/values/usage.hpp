#pragma once

// What model calls have used.

#include <algorithm>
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

/// What a model costs, in US dollars for a million tokens.
struct model_price {
  double input = 0;
  double output = 0;
  /// These two default to the price of input.
  std::optional<double> cached;
  std::optional<double> cache_write;

  /// Some vendors multiply their prices for a request whose input is long.
  struct surcharge {
    std::uint64_t above = UINT64_MAX;
    double input = 1;
    double output = 1;
  } long_input;

  double cost_of(const token_usage& used) const {
    const auto read = std::min(used.cached, used.input);
    const auto written = std::min(used.cache_written, used.input - read);
    const auto times = used.input > long_input.above ? long_input : surcharge{};
    const auto in = static_cast<double>(used.input - read - written) * input +
                    static_cast<double>(read) * cached.value_or(input) +
                    static_cast<double>(written) * cache_write.value_or(input);
    const auto out = static_cast<double>(used.output) * output;
    return (in * times.input + out * times.output) / 1e6;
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
