#pragma once

#include "providers/guest/framing.hpp"

namespace troupe::core::wire {

inline constexpr const char* watchdog_name = "sandbox-keeper";

/// The keeper reads its orders here, and takes end-of-file to mean that its
/// owner is done or dead.
inline constexpr int parent_pipe_descriptor = 3;

/// The pipe of the sandbox's lease, if it has one.
inline constexpr int lease_descriptor = 4;

/// The keeper's exit status if the sandbox may still exist.
inline constexpr int exit_unconfirmed = 3;

struct confinement {
  bool network = false;
  std::uint64_t highest_abi = 0; ///< Lets a newer kernel stand in for an older.
};

/// How to get a guest running, and how to be rid of it.
struct watchdog_config {
  /// A command whose standard streams lead to a guest, and which succeeds only
  /// if the sandbox is gone. If empty, the keeper forks the guest itself.
  std::vector<std::string> start;
  /// Run after a `start` that did not succeed. It must be safe to repeat. Empty
  /// if the sandbox ends by itself once its stream has.
  std::vector<std::string> remove;
  /// The workspace of a guest that is forked.
  std::string folder;
  /// Its private temporary folder, which the keeper makes and deletes.
  std::string scratch;
  bool try_namespaces = false;
  std::optional<confinement> confined;
  /// Files, and folders if they are empty, to delete at the end.
  std::vector<std::string> discard;
  /// `start` leads to no guest: it is a program of the user's, to be run in
  /// `folder`. Nothing that it starts outlives it, and the keeper exits with
  /// its status.
  bool foreign = false;
  /// The files of its lease, to delete once it is surely gone.
  std::vector<std::string> lease;
  /// A folder to delete, with all in it, if the owner dies without a word.
  std::string if_orphaned;
};

/// Waits on the lifeline from the keeper's start: what to delete if the owner
/// dies before it gives its orders.
struct early_cleanup {
  watchdog_config config;
};

/// The guest has greeted, so it may have files to hand back when it is told to
/// go.
struct serving {};

/// The owner is about to close the lifeline, and lives on.
struct dismissed {};

using watchdog_message =
    std::variant<watchdog_config, serving, dismissed, early_cleanup>;

inline auto fields(dismissed&) {
  return std::tie();
}

inline auto fields(confinement& x) {
  return std::tie(x.network, x.highest_abi);
}

inline auto fields(watchdog_config& x) {
  return std::tie(x.start, x.remove, x.folder, x.scratch, x.try_namespaces,
                  x.confined, x.discard, x.foreign, x.lease, x.if_orphaned);
}

inline auto fields(early_cleanup& x) {
  return std::tie(x.config);
}

inline auto fields(serving&) {
  return std::tie();
}

} // namespace troupe::core::wire
