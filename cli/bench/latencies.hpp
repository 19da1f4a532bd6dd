#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <vector>

namespace troupe::core::cli {

/// Keeps every latency of one case, so that the percentiles are exact.
class latencies {
public:
  void add(std::chrono::nanoseconds taken) {
    all_.push_back(std::chrono::duration<float, std::micro>{taken}.count());
  }

  std::size_t count() const { return all_.size(); }

  /// The latency that this share of the calls kept within. There must be at
  /// least one call.
  double microseconds_at(double share) {
    const auto rank = std::ceil(share * static_cast<double>(all_.size()));
    const auto found = all_.begin() + static_cast<std::ptrdiff_t>(rank) - 1;
    std::nth_element(all_.begin(), found, all_.end());
    return std::round(*found * 10.0) / 10;
  }

private:
  std::vector<float> all_;
};

} // namespace troupe::core::cli
