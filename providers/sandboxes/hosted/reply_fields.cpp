#include "providers/sandboxes/hosted/reply_fields.hpp"

#include <cmath>

#include <fmt/format.h>

#include "messages/text/shell_text.hpp"

namespace troupe::core::hosted {

value tags_of(const order& wanted) {
  return {{owner_tag, wanted.owner}, {label_tag, wanted.label}};
}

std::string for_any_shell(const std::string& script) {
  return "/bin/sh -c " + shell_quoted(script) + " </dev/null";
}

std::string protection_by(std::string_view company) {
  return fmt::format("This machine is out of their reach. {} can see the "
                     "workspace, the commands and their env.",
                     company);
}

bool is_whole(double number) {
  return std::floor(number) == number;
}

int status_field(const value& object, std::string_view name) {
  const auto& status = field(object, name);
  return status.is_number_integer() ? status.get<int>() : 0;
}

listed listed_as(const value& sandbox, const char* id, const value& tags,
                 const char* label) {
  return {text_named(id)(sandbox), text_named(label)(tags)};
}

outcome<page> page_of(const value& items, std::string_view next,
                      const std::function<listed(const value&)>& read) {
  if (!items.is_array())
    return api_failure(api_error_kind::unsure, "its reply holds no list");
  page found{.next = std::string{next}};
  for (const auto& each : items)
    if (auto sandbox = read(each);
        !sandbox.id.empty() && !sandbox.label.empty())
      found.sandboxes.push_back(std::move(sandbox));
  return found;
}

} // namespace troupe::core::hosted
