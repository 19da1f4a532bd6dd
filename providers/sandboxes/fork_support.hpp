#pragma once

#include <cstdint>
#include <memory>

namespace troupe::core {

class image_store;

/// What becomes of the changes that a setup makes outside the workspace and the
/// temporary folder, when another sandbox starts from this one.
enum class outside_changes : std::uint8_t {
  unknown,   ///< No guest can say whether there were any.
  shared,    ///< They are on a machine that both sandboxes use.
  committed, ///< The engine puts them into an image.
  lost,
};

/// How one kind of sandbox can start from another.
struct fork_support {
  outside_changes outside = outside_changes::unknown;
  bool mounts_overlays = false;
  std::shared_ptr<const image_store>
      images; ///< Set if changes are `committed`.
};

} // namespace troupe::core
