// The `view_image` tool.

#include <fmt/format.h>

#include "messages/text/base64.hpp"
#include "messages/text/text.hpp"
#include "providers/tools/checked_tool.hpp"
#include "providers/tools/workspace_tools.hpp"

namespace troupe::core {
namespace {

/// This is 5 MiB in base64, the most that every vendor takes.
constexpr std::size_t largest_viewed = 5 * 1024 * 1024 / 4 * 3;

class view_image_tool final : public checked_tool {
public:
  view_image_tool()
      : checked_tool({.name = "view_image",
                      .description = "Look at a PNG, JPEG, GIF or WebP file.",
                      .only_reads = true,
                      .yields_its_name = true},
                     {{"path", parameter::type::text, "The file."}}) {}

private:
  sandbox_call plan_checked(const value& arguments,
                            const tool_session&) const override {
    return read_file{.path = text(arguments, "path"),
                     .max_lines = largest_viewed + 1,
                     .max_bytes = largest_viewed};
  }

  tool_result present(const value&, sandbox_answer answer,
                      tool_session&) const override {
    const auto& found = std::get<file_text>(answer);
    const auto path = valid_utf8(found.file.path);
    const auto format = image_format_of(found.text);
    if (format == image_format::none)
      return tool_failure(path + " is not a PNG, JPEG, GIF or WebP picture");
    if (found.more)
      return tool_failure(
          fmt::format("{} has {} bytes, and the limit is {}; scale it down",
                      path, found.size, largest_viewed));
    return {.text = fmt::format("{} ({}, {} bytes)", path, media_type(format),
                                found.size),
            .images = {{format, to_base64(found.text)}}};
  }
};

} // namespace

std::shared_ptr<const tool> image_tool() {
  return std::make_shared<view_image_tool>();
}

} // namespace troupe::core
