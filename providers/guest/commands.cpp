#include "providers/guest/commands.hpp"

#include <climits>

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "providers/guest/folder.hpp"
#include "providers/guest/process_tree.hpp"

namespace troupe::core::guest {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t output_read_at_once = 64 * 1024;

constexpr std::size_t bytes_of_a_flood = 64 * 1024 * 1024;

/// Linux refuses any one argument of 128 KiB or more.
constexpr std::size_t longest_argument = 128 * 1024 - 1;

/// Raises the limit on open files, but only when the guest comes close to it:
/// commands inherit the limit, and some break on a huge one.
void make_room_above(int highest_descriptor) {
  constexpr int margin = 64;
  rlimit limit{};
  if (highest_descriptor > 2 * margin &&
      ::getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
      static_cast<rlim_t>(highest_descriptor) + margin > limit.rlim_cur) {
    limit.rlim_cur = std::min(limit.rlim_cur * 2, limit.rlim_max);
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
}

/// How many processes the kernel has killed under this container's memory cap.
long memory_kills() {
  constexpr std::string_view label = "oom_kill ";
  const auto counts = contents_of("/sys/fs/cgroup/memory.events") +
                      contents_of("/sys/fs/cgroup/memory/memory.oom_control");
  const auto at = counts.find(label);
  return at == std::string::npos
             ? 0
             : std::strtol(&counts[at + label.size()], nullptr, 10);
}

std::optional<std::string> why_invalid(const run_command& call) {
  if (call.script.find('\0') != std::string::npos)
    return "a command cannot hold a NUL byte";
  for (const auto& argument : call.arguments)
    if (argument.size() > longest_argument ||
        argument.find('\0') != std::string::npos)
      return "a value in a command must be under 128 KiB and hold no NUL "
             "byte; pass it with `stdin:` instead";
  return std::nullopt;
}

tl::unexpected<error> cannot_start(int why) {
  return fail(why == ENOENT ? "the sandbox has no /bin/sh to run commands"
                            : "cannot start /bin/sh: " + reason(why));
}

} // namespace

commands::commands(int events, bool in_a_container, answer_callback answer)
    : events_(events), answer_(std::move(answer)),
      no_input_(::open("/dev/null", O_RDONLY | O_CLOEXEC)),
      memory_kills_reported_(in_a_container ? memory_kills() : LONG_MAX) {}

void commands::set_environment(const std::vector<std::string>& additions) {
  for (const auto& entry : additions) {
    const auto equals = entry.find('=');
    ::setenv(entry.substr(0, equals).c_str(), entry.substr(equals + 1).c_str(),
             1);
  }
  shell::words all;
  for (char** entry = environ; *entry != nullptr; ++entry)
    all.emplace_back(*entry);
  environment_ = std::make_shared<const shell::words>(std::move(all));
}

std::string commands::mark_of(request_id id) const {
  return "TROUPE_CALL=" + std::to_string(id);
}

pid_t commands::launch(request_id id, run_command& call,
                       const std::array<pipe_ends, 2>& output,
                       std::unique_ptr<shell>& started) {
  const auto input =
      call.input.empty() ? descriptor{} : memory_file("input", call.input);
  if (!output[0].writing || !output[1].writing ||
      (!input && !call.input.empty()))
    return -1;
  make_room_above(output[1].writing.get());

  const bool too_long = call.script.size() > longest_argument;
  const auto script =
      too_long ? memory_file("script", call.script) : descriptor{};
  if (too_long && !script)
    return -1;
  auto& words = call.arguments;
  words.insert(words.begin(),
               {"sh", "-c", "--",
                too_long ? ". /proc/self/fd/3" : std::move(call.script), "sh"});
  call.environment.push_back(mark_of(id));
  started = std::make_unique<shell>(std::move(words),
                                    std::move(call.environment), environment_);
  return started->start({input ? input.get() : no_input_.get(),
                         output[0].writing.get(), output[1].writing.get(),
                         script.get()});
}

void commands::start(request_id id, run_command call) {
  if (auto problem = why_invalid(call))
    return answer_(id, fail(std::move(*problem)));
  std::array<pipe_ends, 2> output;
  std::unique_ptr<shell> started;
  const pid_t process = launch(id, call, output, started);
  if (process < 0)
    return answer_(id, cannot_start(errno));

  running fresh{
      .process = process,
      .started = std::move(started),
      .time_limit_ms = call.time_limit_ms,
      .output = {output_capture{call.keep_out}, output_capture{call.keep_err}}};
  auto& command = running_.emplace(id, std::move(fresh)).first->second;
  shells_.emplace(process, id);
  reschedule(id, command,
             clock::now() + std::chrono::milliseconds{call.time_limit_ms});
  for (std::size_t stream = 0; stream < 2; ++stream) {
    auto& pipe = output[stream].reading;
    const int number = command.pipes[stream] = pipe.get();
    stop_blocking(pipe);
    watch(number);
    pipes_.emplace(number, output_pipe{std::move(pipe), &command, stream});
  }
}

void commands::watch(int pipe) const {
  epoll_event readable{.events = EPOLLIN, .data = {.fd = pipe}};
  ::epoll_ctl(events_, EPOLL_CTL_ADD, pipe, &readable);
}

void commands::cancel(request_id id) {
  if (const auto found = running_.find(id); found != running_.end()) {
    found->second.cancelled = true;
    if (!found->second.killed)
      reschedule(id, found->second, clock::now());
  }
}

void commands::reschedule(request_id id, running& command,
                          clock::time_point deadline) {
  deadlines_.erase({command.deadline, id});
  deadlines_.emplace(command.deadline = deadline, id);
}

void commands::read_output(int pipe, bool calls_are_coming) {
  const auto found = pipes_.find(pipe);
  if (found == pipes_.end())
    return;
  auto* command = found->second.command;
  const auto stream = found->second.stream;
  std::array<char, output_read_at_once> buffer;
  const auto size = ::read(pipe, buffer.data(), buffer.size());
  if (size > 0 && command != nullptr)
    command->output[stream].append(
        {buffer.data(), static_cast<std::size_t>(size)});
  if (size == 0) {
    if (command != nullptr)
      command->pipes[stream] = -1;
    ::epoll_ctl(events_, EPOLL_CTL_DEL, pipe, nullptr);
    pipes_.erase(found);
  } else if (size > 0) {
    const auto so_far = found->second.bytes_read +=
        static_cast<std::size_t>(size);
    if (calls_are_coming && so_far > bytes_of_a_flood) {
      ::epoll_ctl(events_, EPOLL_CTL_DEL, pipe, nullptr);
      if (floods_left_.empty())
        return_to_floods_at_ = clock::now() + 1ms;
      floods_left_.push_back(pipe);
    }
  }
}

int commands::return_to_floods() {
  if (floods_left_.empty())
    return -1;
  if (clock::now() < return_to_floods_at_)
    return 1;
  for (const int pipe : std::exchange(floods_left_, {}))
    if (pipes_.contains(pipe))
      watch(pipe);
  return -1;
}

void commands::reap() {
  int wait_status = 0;
  for (pid_t ended = 0; (ended = ::waitpid(-1, &wait_status, WNOHANG)) > 0;)
    if (const auto found = shells_.find(ended); found != shells_.end())
      finish(found->second, wait_status);
}

void commands::finish(request_id id, int wait_status) {
  auto held = running_.extract(id);
  auto& command = held.mapped();
  shells_.erase(command.process);
  deadlines_.erase({command.deadline, id});
  for (const int pipe : command.pipes) {
    if (pipe < 0)
      continue;
    // Only the bytes already in the pipe are read, since a background process
    // may write for ever.
    int waiting = 0;
    ::ioctl(pipe, FIONREAD, &waiting);
    for (; waiting > 0; waiting -= static_cast<int>(output_read_at_once))
      read_output(pipe, false);
    if (const auto open = pipes_.find(pipe); open != pipes_.end())
      open->second.command = nullptr;
  }
  if (command.cancelled)
    return answer_(id, fail("cancelled", fault::cancelled));
  if (const int why = command.started->failure(); why != 0)
    return answer_(id, cannot_start(why));

  command_outcome outcome{.out = command.output[0].take(),
                          .err = command.output[1].take()};
  if (command.killed) {
    outcome.how = ending::timed_out;
    outcome.code = command.time_limit_ms;
  } else if (WIFSIGNALED(wait_status)) {
    outcome.how = ending::signalled;
    outcome.code = WTERMSIG(wait_status);
  } else {
    outcome.code = WEXITSTATUS(wait_status);
  }
  const bool by_sigkill =
      outcome.code == (outcome.how == ending::exited ? 128 + SIGKILL : SIGKILL);
  if (by_sigkill && !command.killed &&
      memory_kills() > memory_kills_reported_) {
    ++memory_kills_reported_;
    outcome.how = ending::out_of_memory;
  }
  answer_(id, std::move(outcome));
}

int commands::enforce_limits() {
  const auto now = clock::now();
  std::vector<process_marks> doomed;
  while (!deadlines_.empty() && deadlines_.begin()->first <= now) {
    const request_id id = deadlines_.begin()->second;
    auto& command = running_.at(id);
    if (command.killed) {
      // Not even SIGKILL ended the command, and its caller has waited long
      // enough.
      finish(id, 0);
      continue;
    }
    command.killed = true;
    doomed.push_back({command.process, mark_of(id)});
    reschedule(id, command, now + 5s);
  }
  if (!doomed.empty())
    kill_marked(doomed);
  if (deadlines_.empty())
    return -1;
  const auto wait = std::chrono::ceil<std::chrono::milliseconds>(
      deadlines_.begin()->first - now);
  return static_cast<int>(
      std::min<std::chrono::milliseconds>(wait, 1h).count());
}

} // namespace troupe::core::guest
