#pragma once

#include <csignal>
#include <memory>
#include <thread>

namespace troupe::core::io {

/// Starts a thread with all signals blocked. Signals then stay with the
/// application's threads, and a write to a closed pipe gives an error in place
/// of SIGPIPE.
template <class Work>
std::thread quiet_thread(Work work) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const std::unique_ptr<sigset_t, void (*)(sigset_t*)> restore{
      &before,
      [](sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); }};
  return std::thread{std::move(work)};
}

} // namespace troupe::core::io
