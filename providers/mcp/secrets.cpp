#include "providers/mcp/secrets.hpp"

#include "messages/text/text.hpp"

namespace troupe::core::mcp {
namespace {

/// Hiding the `1` of `DEBUG=1` would garble every number, and protect nothing.
constexpr std::size_t shortest_secret = 4;

std::vector<std::string> secret_values(const mcp_settings& settings) {
  std::vector<std::string> all;
  all.reserve(settings.env.size() + 2 * settings.headers.size());
  for (const auto& [name, content] : settings.env)
    all.emplace_back(trim(content));
  for (const auto& [name, content] : settings.headers) {
    const auto whole = trim(content);
    all.emplace_back(whole);
    // A token is often echoed without its `Bearer`.
    if (const auto space = whole.find(' '); space != std::string_view::npos)
      all.emplace_back(trim(whole.substr(space)));
  }
  return all;
}

} // namespace

secrets::secrets(const mcp_settings& settings)
    : redactor(secret_values(settings), shortest_secret, "***") {}

std::string secrets::quote(std::string_view text) const {
  return printable(excerpt(trim(hidden_in(text)), 1000));
}

} // namespace troupe::core::mcp
