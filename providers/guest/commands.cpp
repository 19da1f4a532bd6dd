#include "providers/guest/commands.hpp"

#include <climits>

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "providers/guest/folder.hpp"
#include "providers/guest/process_tree.hpp"
#include "providers/guest/waits.hpp"

namespace troupe::core::guest {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t output_read_at_once = 64 * 1024;

constexpr std::size_t bytes_of_a_flood = 64 * 1024 * 1024;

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

} // namespace

commands::commands(int events, const launcher& shells, const workspace& files,
                   kept_folder& kept, bool in_a_container,
                   answer_callback answer)
    : events_(events), launcher_(shells), files_(files), kept_(kept),
      answer_(std::move(answer)),
      no_input_(::open("/dev/null", O_RDONLY | O_CLOEXEC)),
      memory_kills_reported_(in_a_container ? memory_kills() : LONG_MAX) {}

result<descriptor> commands::folder_of(const run_command& call) const {
  if (call.cwd.empty())
    return {};
  if (!call.is_direct)
    return files_.open_folder_at(call.cwd);
  if (call.cwd.find('\0') != std::string::npos)
    return fail_as(EINVAL, "a path that holds a NUL byte");
  // The dot makes the opening need the right to enter the folder.
  if (descriptor folder{::open((call.cwd + "/.").c_str(), O_PATH | O_CLOEXEC)})
    return folder;
  return fail_on(call.cwd);
}

result<std::pair<command_streams::ends, command_streams::ends>>
commands::open_streams(const run_command& call) const {
  if (call.stream != 0)
    return streams_.open(call);
  std::array<pipe_ends, 2> output;
  auto input =
      call.input.empty() ? descriptor{} : memory_file("input", call.input);
  if (!output[0].writing || !output[1].writing ||
      (!input && !call.input.empty()))
    return fail("cannot start a command: " + reason());
  using ends = command_streams::ends;
  return std::pair{ends{descriptor{}, std::move(output[0].reading),
                        std::move(output[1].reading)},
                   ends{std::move(input), std::move(output[0].writing),
                        std::move(output[1].writing)}};
}

void commands::start(request_id id, run_command call, const account* run_as) {
  const auto folder = folder_of(call);
  if (!folder)
    return answer_(id, fail_as(folder.error().number,
                               "cannot run in " + folder.error().message));
  auto opened = open_streams(call);
  if (!opened)
    return answer_(id, fail(opened.error()));
  auto& [ours, its] = *opened;
  auto started =
      launcher_.launch(id, call,
                       {.streams = {its[0] ? its[0].get() : no_input_.get(),
                                    its[1].get(), its[2].get()},
                        .folder = folder->get(),
                        .has_terminal = !ours[2],
                        .run_as = run_as});
  if (!started)
    return answer_(id, fail(started.error()));

  const pid_t process = started->process;
  running fresh{.shell = std::move(*started),
                .time_limit_ms = call.time_limit_ms,
                .output = call.for_model
                              ? command_output{call.keep_out, kept_, false}
                              : command_output{call.keep_out, call.keep_err},
                .stream = call.stream};
  auto& command = running_.emplace(id, std::move(fresh)).first->second;
  shells_.emplace(process, id);
  reschedule(id, command,
             clock::now() + std::chrono::milliseconds{call.time_limit_ms});
  if (call.stream != 0)
    return streams_.add(call.stream, std::move(ours), {process, mark_of(id)});
  for (std::size_t stream = 0; stream < 2; ++stream) {
    command.pipes[stream] = ours[stream + 1].get();
    keep_reading(std::move(ours[stream + 1]), &command, stream);
  }
}

void commands::keep_reading(descriptor pipe, running* command,
                            std::size_t stream) {
  const int number = pipe.get();
  stop_blocking(pipe);
  watch(number);
  pipes_.emplace(number, output_pipe{std::move(pipe), command, stream});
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
  } else {
    streams_.cancel(id);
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
    command->output.append(stream,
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

void commands::on_exit(pid_t child, int wait_status) {
  if (const auto found = shells_.find(child); found != shells_.end())
    finish(found->second, wait_status);
}

void commands::finish(request_id id, int wait_status) {
  auto held = running_.extract(id);
  auto& command = held.mapped();
  shells_.erase(command.shell.process);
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
  auto outcome = command.output.take();
  if (command.stream != 0)
    for (auto& pipe : streams_.take_rest(command.stream, outcome))
      if (pipe)
        keep_reading(std::move(pipe), nullptr, 0);
  answer_(id, reply_of(command, wait_status, std::move(outcome)));
  if (command.stream != 0)
    streams_.close(command.stream);
}

sandbox_reply commands::reply_of(running& command, int wait_status,
                                 command_outcome outcome) {
  if (command.cancelled)
    return fail("cancelled", fault::cancelled);
  if (const auto ran = command.shell.ran(); !ran)
    return fail(ran.error());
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
  return outcome;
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
    doomed.push_back({command.shell.process, mark_of(id)});
    reschedule(id, command, now + 5s);
  }
  if (!doomed.empty())
    kill_marked(doomed);
  if (deadlines_.empty())
    return -1;
  return milliseconds_until(deadlines_.begin()->first);
}

} // namespace troupe::core::guest
