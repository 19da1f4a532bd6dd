#pragma once

#include <map>
#include <vector>

#include "messages/values/value.hpp"

namespace troupe::core::cli {

/// An image's index in `report_images`.
using image_id = std::size_t;

/// The images of a report, each stored once as a data URL. The first is empty,
/// and stands for any image that the report leaves out.
class report_images {
public:
  /// Takes an image's checkpoint. The image is left out unless its own bytes
  /// show it to be a PNG, JPEG, GIF or WebP, and there is room for it.
  void add(std::string_view digest, std::string_view base64);

  /// Returns the images that a checkpoint refers to.
  std::vector<image_id> find(const value& references) const;

  /// No URL holds a character that JSON or HTML would need escaped.
  const std::vector<std::string>& urls() const { return urls_; }

private:
  std::vector<std::string> urls_{""};
  std::map<std::string, image_id, std::less<>> by_digest_;
  std::size_t size_ = 0;
};

} // namespace troupe::core::cli
