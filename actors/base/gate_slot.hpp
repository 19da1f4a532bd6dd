#pragma once

#include <atomic>
#include <forward_list>

#include "messages/protocols/all.hpp"

namespace troupe::core {

/// Names the model gate that serves one endpoint now. Runs hold the slot and
/// not the gate, so that they find the replacement of a gate that has died.
class gate_slot {
public:
  gate_slot() = default;
  gate_slot(const gate_slot&) = delete;
  gate_slot& operator=(const gate_slot&) = delete;

  /// Ends the gate, which no run can ask any more.
  ~gate_slot() {
    if (!gates_.empty())
      caf::anon_send_exit(gates_.front(), caf::exit_reason::user_shutdown);
  }

  /// Any thread may call this.
  const model_gate_handle& current() const {
    return *current_.load(std::memory_order_acquire);
  }

  /// The slot's maker calls this once, and after that only the current gate
  /// does, as it dies. So two calls never overlap.
  void install(model_gate_handle gate) {
    current_.store(&gates_.emplace_front(std::move(gate)),
                   std::memory_order_release);
  }

private:
  /// Newest first. A dead gate's handle stays, since a step may be reading it.
  std::forward_list<model_gate_handle> gates_;
  std::atomic<const model_gate_handle*> current_ = nullptr;
};

} // namespace troupe::core
