#include "providers/mcp/listing.hpp"

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "providers/mcp/convert.hpp"
#include "providers/mcp/transport.hpp"

namespace troupe::core::mcp {
namespace {

constexpr std::size_t most_pages = 1000;

} // namespace

result<std::string> listing::add(const value& page) {
  const auto& tools = field(page, "tools");
  if (!tools.is_array())
    return fail("sent something that is not a list of tools");
  size_ += to_json(page).size();
  if (size_ > largest_message)
    return fail("lists over " + in_mebibytes(largest_message) + " of tools");
  for (const auto& tool : tools)
    if (const auto name = text_field(tool, "name");
        !name.empty() &&
        schemas.emplace(name, field(tool, "inputSchema")).second)
      tools_.push_back(spec_of(tool));
  std::string cursor{text_field(page, "nextCursor")};
  if (cursor.empty())
    return cursor;
  if (!cursors_.insert(cursor).second)
    return fail("lists its tools in a loop: a cursor came twice");
  if (cursors_.size() >= most_pages)
    return fail(fmt::format("lists over {} pages of tools", most_pages));
  return cursor;
}

tool_list listing::take() {
  return std::make_shared<const std::vector<tool_spec>>(std::move(tools_));
}

} // namespace troupe::core::mcp
