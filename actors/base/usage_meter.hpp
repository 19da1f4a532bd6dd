#pragma once

#include <atomic>

#include "messages/values/usage.hpp"

namespace troupe::core {

/// The model usage of all the agents that share one id. Any actor may add to
/// the meter.
class usage_meter {
public:
  void add(const token_usage& tokens, std::uint64_t calls = 1) {
    input_ += tokens.input;
    output_ += tokens.output;
    cached_ += tokens.cached;
    estimated_ += tokens.estimated;
    cache_written_ += tokens.cache_written;
    calls_ += calls;
    if (tokens.cost) {
      cost_ += *tokens.cost;
      has_priced_ = true;
    } else if (tokens.is_unpriced()) {
      has_unpriced_ = true;
    }
  }

  model_usage reading() const {
    token_usage tokens{input_, output_, cached_, estimated_, cache_written_};
    if (has_priced_ && !has_unpriced_)
      tokens.cost = cost_;
    return {tokens, calls_};
  }

private:
  std::atomic<std::uint64_t> input_ = 0;
  std::atomic<std::uint64_t> output_ = 0;
  std::atomic<std::uint64_t> cached_ = 0;
  std::atomic<std::uint64_t> estimated_ = 0;
  std::atomic<std::uint64_t> cache_written_ = 0;
  std::atomic<std::uint64_t> calls_ = 0;
  std::atomic<double> cost_ = 0;
  std::atomic<bool> has_priced_ = false;
  std::atomic<bool> has_unpriced_ = false;
};

} // namespace troupe::core
