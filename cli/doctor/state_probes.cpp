// Probes the state folder, and looks for orphaned sandboxes.

#include <fmt/format.h>

#include "cli/doctor/probe_folder.hpp"
#include "cli/doctor/probes.hpp"
#include "providers/inventory.hpp"
#include "providers/state/runs.hpp"

namespace troupe::core::cli {
namespace {

/// Returns the folder in which a run would first have to write, in order to
/// make `folder`.
std::filesystem::path nearest_existing(std::filesystem::path folder) {
  std::error_code ignored;
  while (folder.has_relative_path() && !exists(symlink_status(folder, ignored)))
    folder = folder.parent_path();
  return folder;
}

} // namespace

finding probe_state_folder(const probe_context& with) {
  const auto state = config::state_directory(with.host);
  // A run under sudo may have left any of these folders owned by root.
  for (const auto& wanted : {state, state / "runs", leases_folder(state)}) {
    const auto folder = nearest_existing(wanted);
    if (const probe_folder trial{folder}; trial.path.empty())
      return {health::no,
              fmt::format("cannot write in {}: set TROUPE_HOME to a folder "
                          "that you can write to",
                          folder.string()),
              trial.problem};
  }
  return {health::ok, state.string() + (nearest_existing(state) == state
                                            ? " is writable"
                                            : " can be made by the first run")};
}

finding probe_orphans(const probe_context& with) {
  using standing = found_lease::standing;
  const auto [all, warnings] = take_inventory(
      leases_folder(config::state_directory(with.host)), with.host, with.stop);
  if (const auto strays =
          std::ranges::count(all, standing::stray, &found_lease::is);
      strays > 0)
    return {health::no,
            fmt::format("{} left behind: 'troupe ps' lists strays, and "
                        "'troupe gc' reclaims them",
                        strays == 1
                            ? "1 sandbox was"
                            : fmt::format("{} sandboxes were", strays))};
  if (const auto damaged =
          std::ranges::find(all, standing::unreadable, &found_lease::is);
      damaged != all.end())
    return {health::no, "a lease cannot be read: 'troupe ps' names it",
            damaged->problem};
  if (!warnings.empty())
    return {health::untried,
            "none on record, but a hosted service gave no list: 'troupe ps' "
            "asks again",
            with.stop.stop_requested() ? "" : warnings.front()};
  return {health::ok, "no sandbox was left behind"};
}

} // namespace troupe::core::cli
