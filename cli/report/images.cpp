#include "cli/report/images.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "messages/text/base64.hpp"
#include "messages/values/image.hpp"

namespace troupe::core::cli {
namespace {

constexpr std::size_t most_of_all_images = 64 * 1024 * 1024;

bool is_in_base64(char next) {
  return (next >= 'A' && next <= 'Z') || (next >= 'a' && next <= 'z') ||
         (next >= '0' && next <= '9') || next == '+' || next == '/' ||
         next == '=';
}

} // namespace

void report_images::add(std::string_view digest, std::string_view base64) {
  // An MCP server may have wrapped its lines.
  std::string digits{base64};
  std::erase_if(digits, [](char next) { return next == '\r' || next == '\n'; });
  const auto format =
      image_format_of(from_base64(digits.substr(0, 16)).value_or(""));
  if (format == image_format::none ||
      size_ + digits.size() > most_of_all_images ||
      !std::ranges::all_of(digits, is_in_base64) ||
      !by_digest_.emplace(digest, urls_.size()).second)
    return;
  size_ += digits.size();
  urls_.push_back(fmt::format("data:{};base64,{}", media_type(format), digits));
}

std::vector<image_id> report_images::find(const value& references) const {
  std::vector<image_id> found;
  for (const auto& each : references) {
    const auto known = by_digest_.find(text_field(each, "digest"));
    found.push_back(known == by_digest_.end() ? 0 : known->second);
  }
  return found;
}

} // namespace troupe::core::cli
