#include "actors/agent/approval_requests.hpp"

#include <fmt/format.h>

#include "messages/values/workspace_prefix.hpp"

namespace troupe::core {
namespace {

std::string with_marked_lines(char mark, std::string_view text) {
  std::string marked{'\n', mark};
  for (const char next : text)
    marked += next == '\n' ? std::string{next, mark} : std::string{next};
  return marked;
}

} // namespace

approval_request approval_request_for(const std::string& tool,
                                      const value& arguments,
                                      const sandbox_call& call,
                                      const std::filesystem::path& in_place) {
  approval_request request{.subject = tool};
  if (const auto* write = std::get_if<write_file>(&call)) {
    request.subject += " " + write->path;
    request.new_content = write->content;
    if (!in_place.empty())
      request.replaces = in_place / without_prefix(write->path);
  } else if (const auto* edit = std::get_if<replace_text>(&call)) {
    request.subject += " " + edit->path +
                       (edit->replaces_all ? " (every occurrence)" : "") +
                       with_marked_lines('-', edit->old_text) +
                       with_marked_lines('+', edit->new_text);
  } else {
    for (const auto& argument : arguments.items())
      request.subject +=
          fmt::format("\n{}: {}", argument.key(), to_text(argument.value()));
  }
  return request;
}

} // namespace troupe::core
