#pragma once

// The host's side of a branch whose workspace is an overlay. The mount exists
// only inside the sandbox, so the host has just its folders. The functions that
// return a `result` block.

#include "messages/values/sandbox.hpp"
#include "providers/workspace/tree_copy.hpp"

namespace troupe::core {

inline std::filesystem::path upper_of(const std::filesystem::path& branch) {
  return branch / "upper";
}

inline std::filesystem::path work_of(const std::filesystem::path& branch) {
  return branch / "work";
}

std::string workspace_mount_options(const overlay_request& asked,
                                    const std::filesystem::path& branch);
std::string scratch_mount_options(const overlay_request& asked,
                                  const std::filesystem::path& branch);

/// Makes the folders of an overlay that shows the base with the changes that
/// the branch was closed with, if any. Fails if they cannot hold one.
result<void> open_layer(const overlay_request& asked,
                        const std::filesystem::path& branch);

/// Fails if a container ended before it had made its layer readable.
result<void> check_layer(const std::filesystem::path& branch);

/// Puts all that may differ from `base` into the empty folder `into`, and
/// returns what `base` has in those places. The cost is that of the changes.
result<manifest> read_layer(const std::filesystem::path& base,
                            const std::filesystem::path& branch,
                            const std::filesystem::path& into);

void discard_layer(const std::filesystem::path& branch);

} // namespace troupe::core
