#include "cli/attached_command.hpp"

#include <csignal>

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>

#include "cli/terminal.hpp"
#include "messages/text/command_text.hpp"
#include "providers/io/descriptor.hpp"
#include "providers/io/mpsc_queue.hpp"
#include "runtime/streamed_command.hpp"

namespace troupe::core::cli {
namespace {

sigset_t forwarded_signals() {
  sigset_t all;
  sigemptyset(&all);
  for (const int number : {SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGWINCH})
    // A blocked signal arrives even if `nohup` has had it ignored.
    if (struct sigaction now{};
        ::sigaction(number, nullptr, &now) == 0 && now.sa_handler != SIG_IGN)
      sigaddset(&all, number);
  return all;
}

terminal_size size_of_own_terminal() {
  winsize size{};
  ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return size.ws_row > 0 ? terminal_size{size.ws_row, size.ws_col}
                         : terminal_size{24, 80};
}

/// Passes every key through, for as long as it exists.
class raw_terminal {
public:
  raw_terminal() {
    ::tcgetattr(STDIN_FILENO, &before_);
    auto raw = before_;
    ::cfmakeraw(&raw);
    ::tcsetattr(STDIN_FILENO, TCSANOW, &raw);
  }
  raw_terminal(const raw_terminal&) = delete;
  raw_terminal& operator=(const raw_terminal&) = delete;
  ~raw_terminal() { ::tcsetattr(STDIN_FILENO, TCSADRAIN, &before_); }

private:
  termios before_{};
};

/// Joins one command to the standard streams. All of it runs on one thread.
class attachment {
public:
  attachment(const std::shared_ptr<sandbox_port>& port, run_command command)
      : has_terminal_(command.terminal != terminal_size{}),
        chain_(std::make_shared<call_chain>(port)),
        command_(port, std::move(command)) {}

  result<int> run() {
    command_.confirm(chain_, here([this](const result<void>& started) {
                       if (!started)
                         return void(status_ = fail(started.error()));
                       has_started = wants_input_ = true;
                       if (has_terminal_)
                         raw_.emplace();
                       read_output();
                     }));
    const auto wanted = forwarded_signals();
    const descriptor signals{::signalfd(-1, &wanted, SFD_CLOEXEC)};
    while (!status_) {
      std::array<pollfd, 3> watched{
          {{replies_->woken.get(), POLLIN, 0},
           {signals.get(), POLLIN, 0},
           {wants_input_ ? STDIN_FILENO : -1, POLLIN, 0}}};
      ::poll(watched.data(), watched.size(), -1);
      if (signalfd_siginfo taken{};
          watched[1].revents != 0 &&
          ::read(signals.get(), &taken, sizeof taken) > 0)
        on_signal(static_cast<int>(taken.ssi_signo));
      if (watched[2].revents != 0)
        pass_input();
      if (eventfd_t count = 0;
          ::eventfd_read(replies_->woken.get(), &count) == 0)
        replies_->work.drain([](const auto& next) { next(); });
    }
    raw_.reset();
    return *status_;
  }

  bool has_started = false;

private:
  struct reply_queue {
    descriptor woken{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    io::mpsc_queue<std::function<void()>> work;
  };

  /// Makes a callback that any thread may call, and that `run` then carries
  /// out.
  template <class Then>
  struct deferred {
    void operator()(auto given) const {
      to->work.push([then = then, given = std::move(given)] { then(given); });
      ::eventfd_write(to->woken.get(), 1);
    }

    std::shared_ptr<reply_queue> to;
    Then then;
  };

  template <class Then>
  deferred<Then> here(Then then) {
    return {replies_, then};
  }

  void read_output() {
    command_.read(
        chain_, here([this](const result<streamed_command::output>& next) {
          if (!next)
            status_ = fail(next.error());
          else if (!write_all(STDOUT_FILENO, next->out) ||
                   !write_all(STDERR_FILENO, next->err))
            status_ = errno == EPIPE
                          ? result<int>{128 + SIGPIPE}
                          : fail("cannot write the output: " + reason());
          else if (next->ended)
            status_ = exit_status_of(*next->ended);
          else
            read_output();
        }));
  }

  void pass_input() {
    std::string bytes(largest_piece, '\0');
    bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(
        ::read(STDIN_FILENO, bytes.data(), bytes.size()), 0)));
    const bool is_at_end = bytes.empty();
    wants_input_ = false;
    command_.write(chain_, std::move(bytes), is_at_end,
                   here([this, is_at_end](const result<void>& taken) {
                     wants_input_ = taken && !is_at_end;
                   }));
  }

  /// The first signal is the command's to handle. Any later one kills it.
  void on_signal(int number) {
    const auto ignore = [](const auto&) {};
    if (number == SIGWINCH && has_terminal_)
      command_.tell(
          chain_,
          {.does = use_stream::action::resize, .size = size_of_own_terminal()},
          ignore);
    else if (number != SIGWINCH &&
             (!has_started || std::exchange(was_signalled_, true)))
      status_ = 128 + number;
    else if (number != SIGWINCH)
      command_.tell(chain_,
                    {.does = use_stream::action::signal, .signal = number},
                    ignore);
  }

  bool has_terminal_;
  bool wants_input_ = false;
  bool was_signalled_ = false;
  std::shared_ptr<reply_queue> replies_ = std::make_shared<reply_queue>();
  std::optional<raw_terminal> raw_;
  std::optional<result<int>> status_;
  chain_ptr chain_;
  streamed_command command_;
};

} // namespace

void block_forwarded_signals() {
  const auto all = forwarded_signals();
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

int run_attached(const std::shared_ptr<sandbox_port>& owned,
                 const std::vector<std::string>& words,
                 const environment& host) {
  // A callback must not own the port, which cannot end on its own thread.
  const std::shared_ptr<sandbox_port> port{std::shared_ptr<void>{},
                                           owned.get()};
  const run_command plain{
      .script = words.empty()
                    ? "command -v bash >/dev/null && exec bash; exec sh"
                    : std::string{runs_its_arguments},
      .arguments = words,
      .time_limit_ms = no_time_limit_ms,
      .shell = "/bin/sh"};
  auto command = plain;
  if (::isatty(STDIN_FILENO) == 1 && ::isatty(STDOUT_FILENO) == 1) {
    command.terminal = size_of_own_terminal();
    command.environment = {"TERM=" + host.find("TERM").value_or("xterm")};
  }
  std::optional<attachment> attached{std::in_place, port, command};
  auto status = attached->run();
  if (!status && status.error().number == ENOTSUP)
    status = attached.emplace(port, plain).run();
  if (status)
    return *status;
  print_problems({{.what = status.error().message}});
  return attached->has_started ? exit_command_lost : exit_bad_input;
}

} // namespace troupe::core::cli
