#pragma once

// Puts files into a folder of the user's so that each appears whole or not at
// all. Everything here blocks.

#include "providers/workspace/tree_copy.hpp"

namespace troupe::core {

/// What a copy that fails leaves in place.
enum class after_failure : std::uint8_t { whole_files, nothing };

/// Has `copy` write `entries` into a stand-in for `to`, which keeps them in
/// hidden folders there, and then moves them into place. Copies with one
/// `owner` must not overlap, and each clears what an earlier one left if it was
/// killed.
result<void> copy_staged(const manifest& entries, tree& to,
                         const std::filesystem::path& owner,
                         after_failure keeps,
                         const std::function<result<void>(tree&)>& copy);

} // namespace troupe::core
