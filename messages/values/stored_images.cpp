#include "messages/values/stored_images.hpp"

#include <fmt/format.h>

#include "messages/text/checksum.hpp"
#include "messages/values/digest.hpp"

namespace troupe::core {

value reference_to(const chat_part& image) {
  const auto base64 = text_in(image);
  const auto digits = base64.find_last_not_of('=') + 1;
  return {{"media_type", media_type(image.image)},
          {"bytes", digits * 3 / 4},
          {"digest", fmt::format("{:016x}{:08x}", stable_digest(base64),
                                 crc32_of(base64))}};
}

std::vector<chat_part> stored_images(const value& references,
                                     const replay_state& earlier) {
  std::vector<chat_part> images;
  for (const auto& each : references) {
    const auto base64 =
        earlier.lookup("", std::string{image_checkpoint_prefix}.append(
                               text_field(each, "digest")));
    for (const auto format : {image_format::png, image_format::jpeg,
                              image_format::gif, image_format::webp})
      if (base64 && base64->is_string() &&
          text_field(each, "media_type") == media_type(format))
        images.push_back({base64, format});
  }
  return images;
}

} // namespace troupe::core
