#pragma once

// What the guest does for a workspace that is an overlay.

#include <string>
#include <string_view>

#include <sys/stat.h>

namespace troupe::core::guest {

/// The option with which an inherited folder can be renamed.
inline constexpr std::string_view with_redirects = "redirect_dir=on";

/// A container whose host cannot read the overlay's own attributes has the
/// overlay's three folders mounted here, as `base`, `upper` and `work`.
inline constexpr std::string_view layer_in_container = "/.troupe-layer";

/// While this file is in `work`, such a host cannot read the layer.
inline constexpr const char* unsettled_mark = "unsettled";

/// The attribute of an upper folder that hides the base's folder of that name.
inline constexpr const char* opaque_for_anyone = "user.overlay.opaque";

/// Whether the overlay that was mounted last really has redirects. A kernel may
/// accept the option and then do without it.
bool last_overlay_renames_folders();

/// The same, for the overlay at the current directory.
bool workspace_renames_folders();

void mark_layer_unsettled();

/// Makes the layer readable without privilege: gives it to `owner`, and turns
/// each renamed or replaced folder into a whole, opaque one.
void settle_layer(const struct stat& owner);

} // namespace troupe::core::guest
