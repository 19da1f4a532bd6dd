#include "providers/sandboxes/hosted/reply_fields.hpp"

namespace troupe::core::hosted {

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
