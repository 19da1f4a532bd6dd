#pragma once

// The Landlock and seccomp rules of the `sandlock` provider.

#include <array>
#include <string>

#include "messages/values/result.hpp"
#include "providers/guest/watchdog_config.hpp"

namespace troupe::core::guest {

/// The top-level folders that a confined command may read.
inline constexpr std::array<const char*, 10> system_folders{
    "bin",    "etc", "lib", "lib32", "lib64",
    "libx32", "nix", "opt", "sbin",  "usr"};

/// Confines this process and all that it will start to the current directory,
/// `scratch` and the system folders. A rule that cannot be enforced is an
/// error.
result<void> confine(const wire::confinement& asked, const std::string& scratch,
                     bool in_namespaces);

} // namespace troupe::core::guest
