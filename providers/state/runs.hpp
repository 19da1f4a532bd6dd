#pragma once

// The layout of stored runs, under the state directory:
//
//   last                    the id of the latest run
//   runs/ID/journal.jsonl   what `resume` needs
//   runs/ID/items/N.patch   what a branch changed, if that was not merged
//   runs/ID/workspace       the shared workspace, unless a success left it so
//   runs/ID/seed            the copy of `seed_from` that the run began with
//   runs/ID/given           the `files` that were added to that copy
//   runs/ID/format          the version of this layout; 1 if it is absent
//   runs/ID-N-AGENT/        the last four, for an agent's own sandbox
//   runs/ID-fork-HASH/      private workspaces: see branch_folders.hpp
//   cache/                  prepared sandboxes: see setup_cache.hpp
//   images/ID               whether that image has a folder /workspace

#include <filesystem>

#include "messages/values/result.hpp"

namespace troupe::core {

inline constexpr std::string_view run_format_version = "1\n";

inline std::filesystem::path run_folder(const std::filesystem::path& state,
                                        const std::string& name) {
  return state / "runs" / name;
}

inline std::filesystem::path patches_folder(const std::filesystem::path& run) {
  return run / "items";
}

inline std::filesystem::path leases_folder(const std::filesystem::path& state) {
  return state / "leases";
}

/// Makes an id that sorts by time, and is unique among the runs of one second.
std::string new_run_id();

/// Returns the id of the run that owns a folder of this name, or empty text if
/// troupe does not make such a name.
std::string run_of_folder(std::string_view name);

void mark_as_last(const std::filesystem::path& state, const std::string& run);

/// Returns the name of a run's folder, given that name or `last`. Fails if
/// there is no such folder.
result<std::string> find_run(const std::filesystem::path& state,
                             const std::string& given);

/// Makes a workspace, in folders that are private to the user.
result<void> make_workspace(const std::filesystem::path& workspace);

/// Deletes a sandbox's workspace and baselines, and then its folder if that is
/// empty.
void discard_workspace(const std::filesystem::path& folder);

} // namespace troupe::core
