#pragma once

#include <random>

#include "messages/protocols/model_gate.hpp"

namespace troupe::core {

/// How hard an endpoint may be pressed. A 429 pauses all requests and halves
/// the number allowed in flight; each answer then adds one back.
class concurrency_window {
public:
  using time_point = std::chrono::steady_clock::time_point;

  /// Requests that were sent together are refused together, so the 429s of one
  /// wave count once.
  using wave = std::uint64_t;

  explicit concurrency_window(std::size_t most) : most_(most), allowed_(most) {}

  std::size_t allowed() const { return allowed_; }
  time_point paused_until() const { return paused_until_; }
  wave current_wave() const { return wave_; }

  void on_answer(wave sent_in) {
    strikes_ = 0;
    if (sent_in == wave_)
      allowed_ = std::min(most_, allowed_ + 1);
  }

  void on_refusal(wave sent_in, std::size_t in_flight, time_point now,
                  std::optional<std::chrono::milliseconds> retry_after,
                  const retry_policy& retries) {
    auto pause = retry_after.value_or(std::chrono::milliseconds{});
    if (sent_in == wave_) {
      // The pause starts short, so that a stray 429 does not hold up a thousand
      // branches.
      const std::chrono::milliseconds guess{
          100 << 2 * std::min<std::size_t>(strikes_, 5)};
      pause = retry_after.value_or(
          std::min(guess, retries.delay_after(2 * strikes_)));
      ++wave_;
      ++strikes_;
      // A lone request says nothing about how many the endpoint can take.
      allowed_ = std::max<std::size_t>(
          1, (in_flight > 1 ? std::min(allowed_, in_flight) : allowed_) / 2);
    }
    // Other clients were refused at the same moment, and jitter keeps them from
    // all returning together.
    const std::chrono::milliseconds jitter{std::uniform_int_distribution<long>{
        0, std::min<long>(pause.count() / 4, 5000)}(random_)};
    if (now + pause > paused_until_)
      paused_until_ = now + pause + jitter;
  }

private:
  std::size_t most_;
  std::size_t allowed_;
  wave wave_ = 0;
  std::size_t strikes_ = 0;
  time_point paused_until_;
  std::minstd_rand random_{std::random_device{}()};
};

} // namespace troupe::core
