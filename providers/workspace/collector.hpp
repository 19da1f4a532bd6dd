#pragma once

#include "messages/values/sandbox.hpp"
#include "providers/workspace/tree_copy.hpp"

namespace troupe::core {

/// Copies what one sandbox's `collect` names to the artifacts folder. Every
/// method blocks.
class collector {
public:
  explicit collector(const sandbox_spec& spec) : spec_(spec) {}

  struct outcome {
    bool found_any = false;
    std::vector<std::string> unmatched; ///< The patterns that chose nothing.
    result<void> copied;
  };

  /// Also deletes what this sandbox collected earlier, before a resume too, and
  /// no longer has. `in_place` is the workspace, if the artifacts may be in it.
  outcome collect(const manifest& present, tree& from,
                  const std::filesystem::path& in_place,
                  const std::atomic<bool>& stop);

private:
  std::filesystem::path record() const;
  void withdraw_all_but(const manifest& wanted);
  void remember(const manifest& wanted);

  const sandbox_spec& spec_;
  /// For each entry that was collected, `mark_of` it and a NUL.
  std::optional<std::string> collected_;
};

} // namespace troupe::core
