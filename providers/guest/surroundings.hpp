#pragma once

// What the guest sets up once, so that commands find the tools that a person
// who logged in would.

#include <string>
#include <vector>

#include "providers/guest/account.hpp"

namespace troupe::core::guest {

/// Runs the image's start-up files in a shell, and returns the variables that
/// they leave, as `NAME=value`. Returns none if they fail or take over 10 s.
std::vector<std::string> login_variables(const account* run_as);

/// Writes this process's variables for `login_variables`, whose shell runs the
/// guest to do so: an image need not have `env`.
int print_variables();

/// Gives git a neutral author, and in an image has it trust a workspace that
/// another user owns. Returns the variables that this needs.
std::vector<std::string> prepare_git(const std::string& scratch,
                                     bool in_an_image);

} // namespace troupe::core::guest
