#pragma once

// What is kept of runs, under the state directory:
//
//   last                the id of the latest run
//   runs/ID/workspace   its shared workspace, if it changed
//   runs/ID/seed        the copy of `seed_from` that it began as
//   runs/ID/given       the `files` that were added to that
//   runs/ID/format      the version of this layout; 1 if it is absent

#include <filesystem>

#include "providers/store/event_stream.hpp"
#include "providers/store/git.hpp"

namespace troupe {

inline constexpr std::string_view run_format_version = "1\n";

/// Makes a workspace, in folders that are private to the user.
result<void> make_workspace(const std::filesystem::path& workspace);

/// Notes each run that starts as the last.
std::shared_ptr<event_reader> last_run_marker(std::filesystem::path state);

/// What a run, or `last`, changed in its workspace, as a patch.
result<patch> patch_of_run(const std::filesystem::path& state, std::string run);

} // namespace troupe
