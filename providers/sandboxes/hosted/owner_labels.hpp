#pragma once

// What a service knows a sandbox by: `troupe-OWNER-RANDOM`, with 8 and 16 hex
// digits. The owner stands for one state folder on one machine, so that a
// sandbox without a lease can be told from one of a colleague's.

#include <filesystem>
#include <optional>
#include <string>

namespace troupe::core::hosted {

/// Nothing, if the state folder of `leases` has never used that service.
std::optional<std::string> recorded_owner(const std::filesystem::path& leases,
                                          const std::string& service);

/// Records one if need be. With no folder, it is this process's own.
std::string owner_for(const std::filesystem::path& leases,
                      const std::string& service);

std::string new_label(const std::string& owner);
std::string owner_in(const std::string& label);
bool is_label_of(const std::string& owner, const std::string& label);

} // namespace troupe::core::hosted
