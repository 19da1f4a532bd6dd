#include "cli/approvals.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <termios.h>

#include "cli/terminal.hpp"
#include "messages/text/text.hpp"
#include "messages/values/sandbox_calls.hpp"
#include "providers/io/descriptor.hpp"
#include "providers/io/host_files.hpp"
#include "providers/io/mpsc_queue.hpp"
#include "providers/io/thread.hpp"
#include "providers/workspace/patch.hpp"

namespace troupe::core::cli {
namespace {

class automatic_approver final : public approver {
  cancellation ask(approval_request,
                   std::function<void(decision)> answer) override {
    answer(decision::yes);
    return [] {};
  }
};

std::string subject_of(const approval_request& asked) {
  if (!asked.new_content)
    return asked.subject;
  std::error_code ignored;
  const auto before = std::filesystem::is_regular_file(asked.replaces, ignored)
                          ? read_text(asked.replaces, largest_payload)
                          : "";
  const auto hunks = hunks_between(before.value_or(""), *asked.new_content);
  return fmt::format("{}{}\n{}", asked.subject,
                     before ? "" : " (in place of a file that is not text)",
                     trim(hunks));
}

/// Every line of the subject is marked, so that no line can pose as troupe's
/// own prompt.
std::string prompt_for(const approval_request& asked) {
  auto text = fmt::format("\n{} asks:\n  | ", asked.path);
  for (const char next : subject_of(asked))
    text += next == '\n' ? std::string{"\n  | "} : std::string{next};
  return printable(text) + "\nAllow? [y]es, [n]o, [a]ll from now on: ";
}

class terminal_approver final : public approver {
public:
  explicit terminal_approver(descriptor terminal)
      : terminal_(std::move(terminal)) {}

  ~terminal_approver() override {
    closing_ = true;
    ::eventfd_write(wake_->get(), 1);
    thread_.join();
  }

  cancellation ask(approval_request asked,
                   std::function<void(decision)> answer) override {
    const auto cancelled = std::make_shared<std::atomic<bool>>(false);
    queue_.push({std::move(asked), std::move(answer), cancelled});
    ::eventfd_write(wake_->get(), 1);
    return [cancelled, wake = wake_] {
      *cancelled = true;
      ::eventfd_write(wake->get(), 1);
    };
  }

private:
  struct pending {
    approval_request asked;
    std::function<void(decision)> answer;
    std::shared_ptr<std::atomic<bool>> cancelled;
  };

  void run() {
    for (;;) {
      bool took_any = false;
      queue_.drain([&](pending& next) {
        took_any = true;
        if (const auto given =
                all_allowed_ ? decision::yes : ask_on_terminal(next))
          next.answer(*given);
      });
      if (closing_)
        return;
      if (!took_any)
        wait(false);
    }
  }

  /// Asks one question. Returns nothing if the request is cancelled first.
  std::optional<decision> ask_on_terminal(const pending& next) {
    const auto is_unwanted = [&] { return *next.cancelled || closing_; };
    if (is_unwanted())
      return std::nullopt;
    const auto held = hold_terminal();
    write_all(terminal_.get(), prompt_for(next.asked));
    while (!is_unwanted()) {
      if (!wait(true))
        continue;
      std::array<char, 4096> line{};
      const auto size = ::read(terminal_.get(), line.data(), line.size());
      if (size <= 0)
        return decision::nobody_to_ask;
      const auto word =
          lowercase(trim({line.data(), static_cast<std::size_t>(size)}));
      all_allowed_ = word == "a" || word == "all";
      return all_allowed_ || word == "y" || word == "yes" ? decision::yes
                                                          : decision::no;
    }
    // A half-typed answer must not land on the next question.
    ::tcflush(terminal_.get(), TCIFLUSH);
    write_all(terminal_.get(), "(no longer needed)\n");
    return std::nullopt;
  }

  /// Sleeps until the thread is woken or a line is typed. Returns true for a
  /// line.
  bool wait(bool for_a_line) {
    std::array<pollfd, 2> watched{
        {{wake_->get(), POLLIN, 0},
         {for_a_line ? terminal_.get() : -1, POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), -1);
    eventfd_t ignored = 0;
    ::eventfd_read(wake_->get(), &ignored);
    return watched[1].revents != 0;
  }

  descriptor terminal_;
  std::shared_ptr<descriptor> wake_ =
      std::make_shared<descriptor>(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  io::mpsc_queue<pending> queue_;
  std::atomic<bool> closing_ = false;
  bool all_allowed_ = false;
  std::thread thread_ = io::quiet_thread([this] { run(); });
};

} // namespace

std::shared_ptr<approver> always_yes() {
  return std::make_shared<automatic_approver>();
}

std::shared_ptr<approver> person_at_terminal() {
  // The terminal is opened anew, since standard input may be carrying the run's
  // input.
  descriptor terminal{::open("/dev/tty", O_RDWR | O_CLOEXEC)};
  const bool attended =
      ::isatty(STDIN_FILENO) == 1 || ::isatty(STDERR_FILENO) == 1;
  if (!terminal || !attended || ::tcgetpgrp(terminal.get()) != ::getpgrp())
    return nullptr;
  return std::make_shared<terminal_approver>(std::move(terminal));
}

} // namespace troupe::core::cli
