#pragma once

// A label is what a service knows a sandbox by: `troupe-OWNER-RANDOM`, with 8
// and 16 hex digits. The owner stands for one state folder on one machine, so
// that an orphan can be told from a colleague's sandbox.

#include <filesystem>
#include <optional>
#include <string>

namespace troupe::core::hosted {

/// Returns nothing if the state folder of `leases` has never used the service.
std::optional<std::string> recorded_owner(const std::filesystem::path& leases,
                                          const std::string& service);

/// Returns the owner, and records one if need be. With no folder, the owner is
/// this process.
std::string owner_for(const std::filesystem::path& leases,
                      const std::string& service);

std::string new_label(const std::string& owner);
std::string owner_in(const std::string& label);
bool is_label_of(const std::string& owner, const std::string& label);

} // namespace troupe::core::hosted
