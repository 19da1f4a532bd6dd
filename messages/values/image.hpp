#pragma once

// A picture for a model. The guest includes this header.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace troupe::core {

enum class image_format : std::uint8_t { none, png, jpeg, gif, webp };

constexpr std::string_view media_type(image_format format) {
  constexpr std::array<std::string_view, 5> types{"", "image/png", "image/jpeg",
                                                  "image/gif", "image/webp"};
  return types.at(static_cast<std::size_t>(format));
}

/// Tells the format from a file's first bytes, since a name may lie.
constexpr image_format image_format_of(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG\r\n\x1a\n"))
    return image_format::png;
  if (bytes.starts_with("\xff\xd8\xff"))
    return image_format::jpeg;
  if (bytes.starts_with("GIF87a") || bytes.starts_with("GIF89a"))
    return image_format::gif;
  if (bytes.starts_with("RIFF") && bytes.size() >= 12 &&
      bytes.substr(8, 4) == "WEBP")
    return image_format::webp;
  return image_format::none;
}

struct image {
  image_format format = image_format::none;
  std::string base64;
};

} // namespace troupe::core
