#pragma once

// Keeps the host's copy of a workspace on another machine at a point that the
// journal can name. Everything here blocks. In the sandbox's folder:
//
//   saved            the point that `workspace` is at
//   saving/changes/  the next point's new and changed files,
//   saving/point     that point,
//   saving/deleted   and its deletions. Writing this file commits the save.

#include "messages/values/sandbox.hpp"
#include "providers/workspace/tree_copy.hpp"

namespace troupe::core {

struct save_point {
  enum class holding : std::uint8_t {
    seed,       ///< The copy lacks even what `setup` did.
    some_calls, ///< The copy has the changes of the first `calls`, and no more.
    all_calls,
    a_mixture, ///< The last copy had to leave files out.
  };

  holding is = holding::seed;
  std::uint64_t calls =
      0; ///< The sandbox's `call_sent` lines before the point.
  std::string sandbox;
};

/// Returns nothing if the folder's sandbox was not being saved.
std::optional<save_point> saved_point_in(const std::filesystem::path& folder);

class workspace_saves {
public:
  explicit workspace_saves(const sandbox_spec& spec) : spec_(spec) {}

  /// Completes a save that was committed when its run was killed.
  result<void> finish_last() const;

  /// Records the point from which the sandbox starts.
  result<void> begin() const;

  /// Saves the changes since `before`. Fails as `transient` if a later call has
  /// changed one of them before it could be read.
  result<void> save(const manifest& before, const save_workspace& call,
                    tree& remote, const std::atomic<bool>& stop);

  /// The last save. It keeps what it can even if some files cannot be had.
  result<void> save_all(const manifest& before, const manifest& now,
                        tree& remote);

  /// A resume from before a merge needs the branches, to merge them again.
  void note_merge() { has_unsaved_merge_ = true; }
  void discard_when_saved(std::filesystem::path fork);

private:
  result<void> commit(save_point::holding is, std::uint64_t calls,
                      const manifest& changes);

  const sandbox_spec& spec_;
  bool has_unsaved_merge_ = false;
  std::vector<std::filesystem::path> merged_;
};

} // namespace troupe::core
