#include "flows/host_references.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "messages/text/text.hpp"

namespace troupe::core {

bool is_variable_name(std::string_view name) {
  return !name.empty() && (name.front() < '0' || name.front() > '9') &&
         std::all_of(name.begin(), name.end(), [](unsigned char next) {
           return next < 0x80 && (std::isalnum(next) != 0 || next == '_');
         });
}

std::string objection_to_secret(std::string_view name,
                                std::string_view written) {
  if (!is_variable_name(name))
    return fmt::format("'{}' cannot name a variable", excerpt(name));
  // A template would be stored, and `$NAME` is a slip that would go unnoticed.
  if (written.empty() || written.find('\0') != written.npos ||
      (written.starts_with("{{") && written.ends_with("}}")) ||
      (written.starts_with('$') && is_variable_name(written.substr(1))))
    return fmt::format(
        "the secret {0} must be a value, or read the host as ${{{0}}} does",
        name);
  return {};
}

result<std::string> fill_host_references(std::string_view text,
                                         const host_lookup& find) {
  std::string filled;
  for (auto at = text.find("${"); at != text.npos; at = text.find("${")) {
    filled += text.substr(0, at);
    text.remove_prefix(at + 2);
    const auto end = text.substr(0, 256).find('}');
    const std::string name{text.substr(0, end == text.npos ? 0 : end)};
    if (!is_variable_name(name)) {
      filled += "${";
      continue;
    }
    const auto content = find(name);
    if (!content)
      return fail(fmt::format("${{{0}}} reads the variable {0}, which is not "
                              "set: export it first",
                              name));
    filled += *content;
    text.remove_prefix(end + 1);
  }
  return filled.append(text);
}

} // namespace troupe::core
