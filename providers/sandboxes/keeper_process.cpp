#include "providers/sandboxes/keeper_process.hpp"

#include <fmt/format.h>

#include "providers/io/guest_image.hpp"
#include "providers/io/spawn.hpp"
#include "providers/store/runs.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

bool write_program(const fs::path& path, std::string_view image) {
  ::unlink(path.c_str()); // A resumed run may find its last one.
  const descriptor file{
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0755)};
  return file && write_all(file.get(), image);
}

result<void> prepare_files(launch_plan& plan) {
  auto& discard = plan.orders.discard;
  if (plan.guest_copy)
    discard.push_back(*plan.guest_copy);
  if (plan.new_workspace && !plan.keeps_an_empty_workspace) {
    discard.push_back(*plan.new_workspace);
    discard.push_back(plan.new_workspace->parent_path());
  }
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

result<keeper_process> spawn_keeper(const launch_plan& plan,
                                    const descriptor& lease) {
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
      complaints.reading && lifeline.reading)
    id = spawn_process(program.path().c_str(), c_strings(arguments).data(),
                       c_strings(variables).data(),
                       {requests.reading.get(), responses.writing.get(),
                        complaints.writing.get(), lifeline.reading.get(),
                        line.get()});
  if (id < 0)
    return fail(fmt::format(
        "cannot start {}: {}",
        plan.orders.foreign ? "a process" : "the sandbox's guest", reason()));
  return keeper_process{
      id, std::move(requests.writing), std::move(responses.reading),
      std::move(complaints.reading), std::move(lifeline.writing)};
}

} // namespace

result<keeper_process> start_keeper(launch_plan& plan,
                                    const descriptor& lease) {
  auto started =
      prepare_files(plan).and_then([&] { return spawn_keeper(plan, lease); });
  if (!started)
    for (const auto& path : plan.orders.discard)
      std::remove(path.c_str());
  return started;
}

} // namespace troupe::core
