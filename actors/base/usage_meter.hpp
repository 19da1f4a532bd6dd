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
    calls_ += calls;
  }

  model_usage reading() const { return {{input_, output_, cached_}, calls_}; }

private:
  std::atomic<std::uint64_t> input_ = 0;
  std::atomic<std::uint64_t> output_ = 0;
  std::atomic<std::uint64_t> cached_ = 0;
  std::atomic<std::uint64_t> calls_ = 0;
};

} // namespace troupe::core
