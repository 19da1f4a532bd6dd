#pragma once

#include <csignal>

#include "providers/io/descriptor.hpp"

namespace troupe::core::cli {

/// Waits for a run to end, or for SIGINT, SIGTERM or SIGHUP. Make the waiter
/// before any thread starts, so that every thread inherits the blocked signals.
class signal_waiter {
public:
  signal_waiter();

  /// Gives the signals their default action back.
  ~signal_waiter();

  /// Wakes `wait`. Any thread may call this.
  void run_has_ended();

  /// Returns the signal's number, or 0 once the run has ended. SIGHUP counts
  /// only as a first signal, since a terminal that closes sends it more than
  /// once.
  int wait();

private:
  sigset_t taken_{};
  descriptor signals_;
  descriptor ended_;
  bool has_signalled_ = false;
};

} // namespace troupe::core::cli
