#include "providers/sandboxes/watchdog_process.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include "providers/io/guest_image.hpp"
#include "providers/io/spawn.hpp"
#include "providers/state/runs.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

bool write_program(const fs::path& path, std::string_view image) {
  ::unlink(path.c_str()); // A resumed run may find its last one.
  const descriptor file{
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0755)};
  return file && write_all(file.get(), image);
}

void note_discards(launch_plan& plan) {
  auto& discard = plan.orders.discard;
  if (plan.guest_copy)
    discard.push_back(*plan.guest_copy);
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
        return {};
      });
}

/// A copy above the numbers that the child's own streams will take.
descriptor out_of_the_way(const descriptor& file) {
  return descriptor{
      ::fcntl(file.get(), F_DUPFD_CLOEXEC, wire::lease_descriptor + 1)};
}

/// A few paths, which a pipe takes without a reader.
bool send_precaution(const wire::orders& given, const descriptor& lifeline) {
  wire::precaution early{{.discard = given.discard,
                          .lease = given.lease,
                          .if_orphaned = given.if_orphaned}};
  std::string frame;
  wire::append_frame(frame, wire::keeper_message{std::move(early)});
  return write_all(lifeline.get(), frame);
}

result<keeper_process> spawn_keeper(launch_plan& plan, descriptor lease) {
  note_discards(plan);
  const auto program =
      executable_in_memory(guest_image(), wire::lease_descriptor + 1);
  const auto line = out_of_the_way(lease ? lease : program);
  pipe_ends requests;
  pipe_ends responses;
  pipe_ends complaints;
  pipe_ends lifeline;
  const std::vector<std::string> arguments{wire::keeper_name, "keep"};
  const auto variables = environment{plan.environment}.entries();
  pid_t id = -1;
  if (program && line && requests.reading && responses.reading &&
      complaints.reading && lifeline.reading &&
      send_precaution(plan.orders, lifeline.writing))
    id = spawn_process(program.path().c_str(), c_strings(arguments).data(),
                       c_strings(variables).data(),
                       {requests.reading.get(), responses.writing.get(),
                        complaints.writing.get(), lifeline.reading.get(),
                        line.get()});
  if (id < 0)
    return fail(fmt::format(
        "cannot start {}: {}",
        plan.orders.foreign ? "a process" : "the sandbox's guest", reason()));
  return keeper_process{id,
                        std::move(requests.writing),
                        std::move(responses.reading),
                        std::move(complaints.reading),
                        std::move(lifeline.writing),
                        std::move(lease)};
}

/// Gives the keeper, or else leaves nothing of the plan behind.
result<keeper_process> furnish(result<keeper_process> keeper,
                               const launch_plan& plan, result<void> so_far) {
  if (keeper) {
    const auto made = so_far.and_then([&] { return make_files(plan); });
    if (made)
      return keeper;
    ::kill(keeper->id, SIGKILL);
    while (::waitpid(keeper->id, nullptr, 0) < 0 && errno == EINTR) {
    }
    keeper = fail(made.error());
  }
  for (const auto* paths : {&plan.orders.discard, &plan.orders.lease})
    for (const auto& path : *paths)
      std::remove(path.c_str());
  return keeper;
}

} // namespace

result<keeper_process> start_keeper(launch_plan& plan) {
  return furnish(spawn_keeper(plan, {}), plan, {});
}

result<keeper_process> start_keeper(launch_plan& plan, const lease_files& files,
                                    const lease& terms) {
  auto line = open_lease(files);
  if (!line)
    return fail(line.error());
  plan.orders.lease = {files.record, files.line};
  auto keeper = spawn_keeper(plan, std::move(*line));
  auto recorded = keeper ? record_lease(files, terms) : result<void>{};
  return furnish(std::move(keeper), plan, std::move(recorded));
}

} // namespace troupe::core
