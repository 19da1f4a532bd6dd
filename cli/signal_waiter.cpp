#include "cli/signal_waiter.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

namespace troupe::core::cli {

signal_waiter::signal_waiter() : ended_(::eventfd(0, EFD_CLOEXEC)) {
  sigemptyset(&taken_);
  sigaddset(&taken_, SIGINT);
  sigaddset(&taken_, SIGTERM);
  // A blocked signal arrives even if `nohup` has had it ignored.
  if (struct sigaction now{};
      ::sigaction(SIGHUP, nullptr, &now) == 0 && now.sa_handler != SIG_IGN)
    sigaddset(&taken_, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &taken_, nullptr);
  signals_ = descriptor{::signalfd(-1, &taken_, SFD_CLOEXEC | SFD_NONBLOCK)};
}

signal_waiter::~signal_waiter() {
  if (has_signalled_)
    sigdelset(&taken_, SIGHUP);
  pthread_sigmask(SIG_UNBLOCK, &taken_, nullptr);
}

void signal_waiter::run_has_ended() {
  ::eventfd_write(ended_.get(), 1);
}

int signal_waiter::wait() {
  for (;;) {
    std::array<pollfd, 2> watched{
        {{signals_.get(), POLLIN, 0}, {ended_.get(), POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), -1);
    if (signalfd_siginfo taken{};
        ::read(signals_.get(), &taken, sizeof taken) > 0 &&
        (!std::exchange(has_signalled_, true) || taken.ssi_signo != SIGHUP))
      return static_cast<int>(taken.ssi_signo);
    if (watched[1].revents != 0)
      return 0;
  }
}

} // namespace troupe::core::cli
