#pragma once

#include <string_view>

namespace troupe::core::guest {

/// git's settings of last resort, which any of the user's or the project's
/// override. Without an author, git refuses to commit.
inline constexpr std::string_view neutral_git_author =
    "[user]\n\tname = troupe\n\temail = troupe@sandbox.invalid\n";

/// Ends a file that takes the place of the system's settings.
inline constexpr std::string_view system_git_settings =
    "[include]\n\tpath = /etc/gitconfig\n";

} // namespace troupe::core::guest
