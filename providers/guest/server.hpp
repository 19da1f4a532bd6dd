#pragma once

// The guest's main loop.

#include <cstdint>
#include <string>

namespace troupe::core::guest {

/// Where the guest runs. The mode decides how the current directory, which is
/// the workspace, comes to be `/workspace`.
enum class guest_mode : std::uint8_t {
  /// The workspace is mounted, and its files are handed back to the host's user
  /// at the end.
  container,
  /// The workspace is mounted, and the host is across a network, as in
  /// `remote`.
  pod,
  namespaces, ///< The workspace is mounted.
  bare, ///< `/workspace` is rewritten in paths and in the text of commands.
  /// As `bare`, but across a network that may drop silently, so the guest exits
  /// if it hears nothing for 30 s.
  remote,
};

struct guest_options {
  guest_mode where = guest_mode::bare;
  std::string scratch; ///< The sandbox's temporary folder.
  std::string user;    ///< `sandbox.user`, in a container or a pod.
  /// These three describe a container's workspace, if that is an overlay.
  bool is_an_overlay = false;
  bool needs_redirects = false;
  bool settles_its_layer = false;
};

/// Serves calls on standard input and output until either closes or the host is
/// silent for the ttl, then kills every process that the guest started. Returns
/// the exit status.
int serve(const guest_options& options);

} // namespace troupe::core::guest
