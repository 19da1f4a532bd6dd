#include "providers/sandboxes/watchdog_process.hpp"

#include <mutex>

#include <fmt/format.h>
#include <sys/wait.h>

#include "providers/io/guest_image.hpp"
#include "providers/io/spawn.hpp"
#include "providers/state/runs.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

bool write_program(const fs::path& path, std::string_view image) {
  ::unlink(path.c_str()); // A resumed run may find its earlier copy.
  const descriptor file{
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0755)};
  return file && write_all(file.get(), image);
}

void add_discards(launch_plan& plan) {
  auto& discard = plan.watchdog_config.discard;
  if (plan.guest_copy)
    discard.push_back(*plan.guest_copy);
  if (const auto& link = plan.link_folder)
    discard.insert(discard.end(), {*link / wire::link_socket, *link});
  if (plan.new_workspace && !plan.keeps_an_empty_workspace) {
    discard.push_back(*plan.new_workspace);
    discard.push_back(plan.new_workspace->parent_path());
  }
}

result<void> make_files(const launch_plan& plan) {
  return (plan.new_workspace ? make_workspace(*plan.new_workspace)
                             : result<void>{})
      .and_then([&]() -> result<void> {
        if (plan.guest_copy && !write_program(*plan.guest_copy, plan.program))
          return fail(fmt::format("cannot write {}: {}",
                                  plan.guest_copy->string(), reason()));
        if (plan.link_folder)
          ::mkdir(plan.link_folder->c_str(), 0700);
        return {};
      });
}

/// The guest's program in memory. All of this process's watchdogs run from one
/// copy, and so share its pages.
const descriptor& guest_program() {
  static std::mutex making;
  static descriptor program;
  const std::lock_guard held{making};
  if (!program)
    program = executable_in_memory(guest_image(), wire::lease_descriptor + 1);
  return program;
}

/// The soft limit on open files, before any sandbox made this process raise it.
rlim_t original_file_limit() {
  static const rlim_t original = [] {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
  }();
  return original;
}

/// Copies a descriptor to a number above those that the child's streams will
/// take.
descriptor duplicate_above_streams(const descriptor& file) {
  return descriptor{
      ::fcntl(file.get(), F_DUPFD_CLOEXEC, wire::lease_descriptor + 1)};
}

/// The message is a few paths, so the pipe takes it before anyone reads.
bool send_early_cleanup(const wire::watchdog_config& given,
                        const descriptor& parent_pipe) {
  wire::early_cleanup early{{.discard = given.discard,
                             .lease = given.lease,
                             .if_orphaned = given.if_orphaned}};
  std::string frame;
  wire::append_frame(frame, wire::watchdog_message{std::move(early)});
  return write_all(parent_pipe.get(), frame);
}

result<watchdog_process> spawn_watchdog(launch_plan& plan, descriptor lease) {
  add_discards(plan);
  plan.watchdog_config.open_files = original_file_limit();
  const auto& program = guest_program();
  const auto line = duplicate_above_streams(lease ? lease : program);
  pipe_ends requests;
  pipe_ends responses;
  pipe_ends stderr_pipe;
  pipe_ends parent_pipe;
  make_room_above(parent_pipe.writing.get(), 256);
  const std::vector<std::string> arguments{wire::watchdog_name, "keep"};
  const auto variables = environment{plan.environment}.entries();
  pid_t id = -1;
  if (program && line && requests.reading && responses.reading &&
      stderr_pipe.reading && parent_pipe.reading &&
      send_early_cleanup(plan.watchdog_config, parent_pipe.writing))
    id = spawn_process(program.path().c_str(), c_strings(arguments).data(),
                       c_strings(variables).data(),
                       {requests.reading.get(), responses.writing.get(),
                        stderr_pipe.writing.get(), parent_pipe.reading.get(),
                        line.get()});
  if (id < 0)
    return fail(fmt::format(
        "cannot start {}: {}",
        plan.watchdog_config.foreign ? "a process" : "the sandbox's guest",
        reason()));
  return watchdog_process{id,
                          std::move(requests.writing),
                          std::move(responses.reading),
                          std::move(stderr_pipe.reading),
                          std::move(parent_pipe.writing),
                          std::move(lease)};
}

/// Makes the plan's files and returns the watchdog. On failure, nothing of the
/// plan is left behind.
result<watchdog_process> finish_starting(result<watchdog_process> watchdog,
                                         const launch_plan& plan,
                                         result<void> so_far) {
  if (watchdog) {
    const auto made = so_far.and_then([&] { return make_files(plan); });
    if (made)
      return watchdog;
    ::kill(watchdog->id, SIGKILL);
    while (::waitpid(watchdog->id, nullptr, 0) < 0 && errno == EINTR) {
    }
    watchdog = fail(made.error());
  }
  for (const auto* paths :
       {&plan.watchdog_config.discard, &plan.watchdog_config.lease})
    for (const auto& path : *paths)
      std::remove(path.c_str());
  return watchdog;
}

} // namespace

void copy_guest_ahead() {
  guest_program();
}

result<watchdog_process> start_watchdog(launch_plan& plan) {
  return finish_starting(spawn_watchdog(plan, {}), plan, {});
}

result<watchdog_process> start_watchdog(launch_plan& plan,
                                        const lease_files& files,
                                        const lease& terms) {
  auto line = open_lease(files);
  if (!line)
    return fail(line.error());
  plan.watchdog_config.lease = {files.record, files.line};
  auto watchdog = spawn_watchdog(plan, std::move(*line));
  auto recorded = watchdog ? record_lease(files, terms) : result<void>{};
  return finish_starting(std::move(watchdog), plan, std::move(recorded));
}

} // namespace troupe::core
