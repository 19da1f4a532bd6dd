#pragma once

// What a sandbox's owner tells its watchdog, over the parent pipe.

#include "providers/guest/framing.hpp"

namespace troupe::core::wire {

inline constexpr const char* watchdog_name = "sandbox-keeper";

/// The watchdog reads its config here, and takes end-of-file to mean that its
/// owner is done or dead.
inline constexpr int parent_pipe_descriptor = 3;

/// The pipe of the sandbox's lease, if there is a lease.
inline constexpr int lease_descriptor = 4;

/// The watchdog's exit status if the sandbox may still exist.
inline constexpr int exit_unconfirmed = 3;

inline constexpr std::string_view no_network_namespace =
    "sandlock needs namespaces to hold commands to a list of hosts, or to give "
    "the setup a network of its own: allow user namespaces, or use --run-on "
    "docker";

struct confinement {
  bool network = false;
  /// Caps the Landlock ABI, so that a newer kernel can stand in for an older.
  std::uint64_t highest_abi = 0;
  bool needs_a_loopback = false; ///< The guest does not start without one.
};

/// An overlay that is mounted in a forked guest's own namespace.
struct overlay_mount {
  std::string target;
  std::string options;
};

/// How to get a guest running, and how to be rid of it.
struct watchdog_config {
  /// A command whose standard streams lead to a guest, and which succeeds only
  /// if the sandbox is gone. If empty, the watchdog forks the guest itself.
  std::vector<std::string> start;
  /// The command to run after a `start` that did not succeed, which must be
  /// safe to repeat. It is empty if the sandbox ends by itself with its stream.
  std::vector<std::string> remove;
  /// The workspace of a guest that is forked.
  std::string folder;
  /// A forked guest's private temporary folder, which the watchdog makes and
  /// deletes.
  std::string scratch;
  bool try_namespaces = false;
  std::optional<confinement> confined;
  /// Files, and folders if they are empty, to delete at the end.
  std::vector<std::string> discard;
  /// Set if `start` leads to no guest, but is a program of the user's, to be
  /// run in `folder`. Nothing that the program starts outlives it, and the
  /// watchdog exits with its status.
  bool foreign = false;
  /// The lease's files, to delete once the sandbox is surely gone.
  std::vector<std::string> lease;
  /// A folder to delete, with all in it and its forks, if the owner dies before
  /// `dismissed`.
  std::string if_orphaned;
  /// The guest does not start unless all of these can be mounted.
  std::vector<overlay_mount> overlays;
  /// The soft limit on open files, as it was before the owner raised it.
  std::uint64_t open_files = 0;
  /// How long `start` has to end by itself, once it has served.
  std::uint64_t grace_seconds = 20;
};

/// What to delete if the owner dies before it sends the config. This message is
/// in the parent pipe before the watchdog starts.
struct early_cleanup {
  watchdog_config config;
};

/// The guest has greeted, so it may have files to hand back before it exits.
struct serving {};

/// The owner is about to close the parent pipe, and lives on.
struct dismissed {};

using watchdog_message =
    std::variant<watchdog_config, serving, dismissed, early_cleanup>;

inline auto fields(dismissed&) {
  return std::tie();
}

inline auto fields(confinement& x) {
  return std::tie(x.network, x.highest_abi, x.needs_a_loopback);
}

inline auto fields(overlay_mount& x) {
  return std::tie(x.target, x.options);
}

inline auto fields(watchdog_config& x) {
  return std::tie(x.start, x.remove, x.folder, x.scratch, x.try_namespaces,
                  x.confined, x.discard, x.foreign, x.lease, x.if_orphaned,
                  x.overlays, x.open_files, x.grace_seconds);
}

inline auto fields(early_cleanup& x) {
  return std::tie(x.config);
}

inline auto fields(serving&) {
  return std::tie();
}

} // namespace troupe::core::wire
