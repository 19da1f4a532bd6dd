#pragma once

// How a journal holds images. Each is stored once, as a checkpoint of the run
// itself, and other checkpoints refer to it by its digest.

#include "messages/values/replay_state.hpp"

namespace troupe::core {

/// The checkpoint that lists the images of a step's prompt, and the field that
/// lists them in a tool result's checkpoint.
inline constexpr std::string_view images_checkpoint = "images";

/// An image's checkpoint is named by this prefix and the image's digest.
inline constexpr std::string_view image_checkpoint_prefix = "image-";

/// Returns `{media_type, bytes, digest}` for each image. This reads the whole
/// of each, so no actor may call it.
value references_to(const std::vector<chat_part>& images);

/// Returns the images that a list of references names. An image that the
/// journal lacks is left out.
std::vector<chat_part> stored_images(const value& references,
                                     const replay_state& earlier);

} // namespace troupe::core
