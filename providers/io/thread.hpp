#pragma once

#include <csignal>
#include <thread>

namespace troupe::core::io {

/// Starts a thread that takes no signals. They stay the application's, and a
/// write to a closed pipe gives an error in place of SIGPIPE.
template <class Work>
std::thread quiet_thread(Work work) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread started{std::move(work)};
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return started;
}

} // namespace troupe::core::io
