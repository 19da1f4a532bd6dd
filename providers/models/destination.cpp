#include "providers/models/destination.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "messages/text/redactor.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

bool is(const vendor* seller, std::string_view prefix) {
  return seller->prefixes.front() == prefix;
}

std::string names_or_setting(std::vector<std::string> names,
                             const char* setting) {
  names.emplace_back(setting);
  return fmt::format("{}", fmt::join(names, " or "));
}

void drop_ending(std::string& text, std::string_view ending) {
  while (text.ends_with(ending))
    text.resize(text.size() - ending.size());
}

bool has_control_or(char other, std::string_view text) {
  return std::any_of(text.begin(), text.end(), [other](char next) {
    return static_cast<unsigned char>(next) < ' ' || next == other;
  });
}

/// Completes the address in Ollama's own variable, which may be just a host, a
/// port, or both.
std::string with_scheme(std::string address) {
  if (address.starts_with(':'))
    address.insert(0, "127.0.0.1");
  const auto host_end = std::min(address.find('/'), address.size());
  const auto last_mark = address.substr(0, host_end).find_last_of(":]");
  if (last_mark == std::string::npos || address[last_mark] == ']')
    address.insert(host_end, ":11434");
  return "http://" + address;
}

/// Adds to `root` as much of `path` as it lacks.
void complete_path(std::string& root, std::string_view path) {
  if (root.ends_with("/v1") || root.ends_with(path))
    return;
  const auto first_part = path.substr(0, path.find('/', 1));
  root += root.ends_with(first_part) ? path.substr(first_part.size()) : path;
}

/// Azure's dated API names the deployment in the path, and its `v1` API does
/// not.
void route_to_azure(destination& to, const std::string& version) {
  const bool is_dated =
      !version.empty() && version[0] >= '0' && version[0] <= '9';
  if (to.root.ends_with("/v1"))
    return;
  if (is_dated && to.query.find("api-version=") == std::string::npos)
    to.query +=
        (to.query.empty() ? "?api-version=" : "&api-version=") + version;
  if (to.query.find("api-version=") == std::string::npos)
    return complete_path(to.root, to.seller->api_path);
  const auto named_at = std::min(to.root.find("/deployments/"), to.root.size());
  to.deployment = named_at < to.root.size() ? to.root.substr(named_at)
                                            : "/deployments/" + to.choice.name;
  to.root.resize(named_at);
  complete_path(to.root, "/openai");
}

result<void> resolve_address(destination& to, const environment& host) {
  auto& address = to.choice.base_url;
  address = std::string{trim(address)};
  if (address.empty())
    address = first_set(to.seller->address_variables, host);
  if (address.empty())
    address = to.seller->default_address;
  if (address.empty())
    return fail(fmt::format("the model '{}' needs an address: set {}",
                            to.choice.name, to.address_settings()));
  if (is(to.seller, "ollama") && address.find("://") == std::string::npos)
    address = with_scheme(address);
  if ((!address.starts_with("http://") && !address.starts_with("https://")) ||
      has_control_or(' ', address))
    return fail("the model's address must begin with http:// or https:// and "
                "have no spaces: correct " +
                to.address_settings());

  const auto query_at = std::min(address.find('?'), address.size());
  to.query = address.substr(query_at);
  to.root = address.substr(0, query_at);
  drop_ending(to.root, "/");
  for (const auto* format : wire_formats)
    drop_ending(to.root, format->path);
  if (to.seller->default_address.starts_with(to.root + "/"))
    to.root = to.seller->default_address;
  if (is(to.seller, "azure"))
    route_to_azure(to, first_set({"AZURE_API_VERSION"}, host));
  else if (!to.seller->api_path.empty())
    complete_path(to.root, to.seller->api_path);
  return {};
}

result<void> resolve_key(destination& to, const environment& host) {
  auto& key = to.choice.api_key;
  key = std::string{trim(key)};
  if (key.empty())
    key = first_set(to.seller->key_variables, host);
  if (has_control_or('\0', key))
    return fail("the model's key has a line break in it: correct " +
                to.key_settings());
  const bool is_openai = is(to.seller, "openai");
  if (!key.empty() || to.seller->key_variables.empty() ||
      (is_openai && to.root != to.seller->default_address))
    return {};
  return fail(fmt::format(
      "the model '{}' needs a key: set {}{}", to.choice.name,
      fmt::join(to.seller->key_variables, " or "),
      is_openai ? ", or point OPENAI_BASE_URL at a server of your own" : ""));
}

/// The key, and every part of the address that may be a secret.
std::vector<std::string> secrets_of(const destination& to) {
  std::vector<std::string> all{to.choice.api_key};
  const auto start = to.root.find("://") + 3;
  const auto authority =
      to.root.substr(start, to.root.find('/', start) - start);
  if (const auto at = authority.rfind('@'); at != std::string::npos) {
    const auto login = authority.substr(0, at);
    all.push_back(login.substr(login.find(':') + 1));
  }
  for (std::size_t at = 0; at < to.query.size();) {
    const auto end = std::min(to.query.find('&', at + 1), to.query.size());
    const auto pair = to.query.substr(at + 1, end - at - 1);
    if (!pair.starts_with("api-version="))
      all.push_back(pair.substr(pair.find('=') + 1));
    at = end;
  }
  return all;
}

} // namespace

result<destination> destination::of(model_choice choice,
                                    const environment& host) {
  const auto* seller = vendor_of(choice.name);
  if (seller == nullptr)
    return fail(
        fmt::format("the model '{}' has an unknown prefix", choice.name));
  if (const auto slash = choice.name.find('/'); slash != std::string::npos)
    choice.name.erase(0, slash + 1);
  if (choice.name.empty())
    return fail("the model's name is missing after its prefix");
  destination to{std::move(choice), seller, seller->format};
  for (const auto* format : wire_formats)
    if (format->name == to.choice.api)
      to.format = format;
  if (!to.choice.api.empty() && to.format->name != to.choice.api)
    return fail("the model's api must be chat, responses or messages");
  if (auto resolved = resolve_address(to, host); !resolved)
    return fail(std::move(resolved.error()));
  if (auto resolved = resolve_key(to, host); !resolved)
    return fail(std::move(resolved.error()));
  // OpenAI has retired `max_tokens`, but most servers that imitate its API know
  // no other name.
  to.newer_limit_name =
      is(seller, "azure") ||
      (is(seller, "openai") && to.root == seller->default_address);
  return to;
}

std::string destination::url(const wire_format& api, quirks server) const {
  return fmt::format("{}{}{}{}{}", root,
                     server.has(quirk::needs_v1) ? "/v1" : "",
                     &api == &chat_format ? deployment : "", api.path, query);
}

std::vector<std::string> destination::headers(const wire_format& api) const {
  std::vector<std::string> all{"Content-Type: application/json"};
  const bool is_messages = &api == &messages_format;
  if (is_messages)
    all.emplace_back(anthropic_version_header);
  if (choice.api_key.empty())
    return all;
  if (is_messages)
    all.push_back("x-api-key: " + choice.api_key);
  if (is(seller, "azure"))
    all.push_back("api-key: " + choice.api_key);
  else if (!is_messages || !is(seller, "anthropic"))
    all.push_back("Authorization: Bearer " + choice.api_key);
  return all;
}

std::string destination::shown() const {
  return without_secrets(root);
}

std::string destination::address_settings() const {
  return names_or_setting(seller->address_variables, "base_url");
}

std::string destination::key_settings() const {
  return names_or_setting(seller->key_variables, "api_key");
}

std::string destination::quoted(std::string words) const {
  // A shorter key is a placeholder such as "x", which occurs in any sentence.
  constexpr std::size_t shortest_key = 6;
  words = redactor{secrets_of(*this), shortest_key, "[key]"}.hidden_in(words);
  std::replace_if(
      words.begin(), words.end(),
      [](char next) { return next == '\n' || next == '\r'; }, ' ');
  return excerpt(trim(words), 600);
}

} // namespace troupe::core
