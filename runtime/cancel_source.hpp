#pragma once

#include <atomic>
#include <memory>

#include "messages/interfaces/executor.hpp"

namespace troupe::core {

/// Cancels one run. Any thread may use it, with no lock, before the run has
/// started and after the run or its engine has ended.
class cancel_source {
public:
  void cancel() {
    is_requested_ = true;
    if (is_connected_)
      deliver();
  }

  /// Called once, when the run has started. The run owns `target`, so this
  /// source holds nothing of a run that has ended.
  void connect(std::weak_ptr<const cancellation> target) {
    target_ = std::move(target);
    is_connected_ = true;
    if (is_requested_)
      deliver();
  }

private:
  void deliver() const {
    if (const auto cancel_run = target_.lock())
      (*cancel_run)();
  }

  std::weak_ptr<const cancellation> target_;
  std::atomic<bool> is_requested_ = false;
  std::atomic<bool> is_connected_ = false;
};

} // namespace troupe::core
