#include "messages/values/stored_images.hpp"

#include "messages/values/content_digest.hpp"

namespace troupe::core {

value references_to(const std::vector<chat_part>& images) {
  auto references = value::array();
  for (const auto& image : images) {
    const auto base64 = base64_in(image);
    const auto digits = base64.find_last_not_of('=') + 1;
    references.push_back(
        {{"media_type", media_type(image.image)},
         {"bytes", digits * 3 / 4},
         {"digest", in_hex(content_hasher{}.add(base64).finish())}});
  }
  return references;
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
