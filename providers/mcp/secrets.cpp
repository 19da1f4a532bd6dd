#include "providers/mcp/secrets.hpp"

#include <algorithm>

#include "messages/values/text.hpp"

namespace troupe::core::mcp {
namespace {

/// Hiding the `1` of `DEBUG=1` would garble every number, and protect nothing.
constexpr std::size_t shortest_secret = 4;

} // namespace

secrets::secrets(const mcp_settings& settings) {
  for (const auto& [name, content] : settings.env)
    add(trim(content));
  for (const auto& [name, content] : settings.headers) {
    const auto whole = trim(content);
    add(whole);
    // A token is often echoed without its `Bearer`.
    if (const auto space = whole.find(' '); space != std::string_view::npos)
      add(trim(whole.substr(space)));
  }
  std::ranges::sort(longest_first_, std::greater{}, &std::string::size);
}

void secrets::add(std::string_view secret) {
  if (secret.size() < shortest_secret)
    return;
  longest_first_.emplace_back(secret);
  const auto json = to_json(value(secret));
  if (auto escaped = json.substr(1, json.size() - 2); escaped != secret)
    longest_first_.push_back(std::move(escaped));
}

std::string secrets::hidden_in(std::string_view text) const {
  std::string shown{text};
  for (const auto& secret : longest_first_) {
    std::string next;
    std::size_t from = 0;
    for (auto at = shown.find(secret); at != std::string::npos;
         at = shown.find(secret, from)) {
      next.append(shown, from, at - from).append("***");
      from = at + secret.size();
    }
    shown.replace(0, from, next);
  }
  return shown;
}

std::string secrets::quote(std::string_view text) const {
  return printable(excerpt(trim(hidden_in(text)), 1000));
}

} // namespace troupe::core::mcp
