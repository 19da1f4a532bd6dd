#pragma once

#include <cstdint>
#include <string>

namespace troupe::core::guest {

/// How the current directory, which is the workspace, comes to be `/workspace`.
enum class guest_mode : std::uint8_t {
  container,  ///< Mounted. Files are handed back to the host's user at the end.
  pod,        ///< Mounted, and across a network, as `remote` is.
  namespaces, ///< Mounted.
  bare,       ///< Rewritten in paths and in the text of commands.
  /// As `bare`, across a network that may drop without a word: the guest leaves
  /// if it hears nothing for 30 s.
  remote,
};

/// Serves calls on standard input and output until either closes or is silent
/// for the ttl, then kills every process that it started. Gives the exit
/// status.
int serve(guest_mode where, const std::string& scratch);

} // namespace troupe::core::guest
