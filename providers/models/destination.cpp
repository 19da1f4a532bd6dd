#include "providers/models/destination.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "messages/text/redactor.hpp"
#include "messages/text/text.hpp"
#include "providers/models/prices.hpp"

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

/// The workflow's headers beat those of the vendor's variable.
result<void> resolve_headers(destination& to, const environment& host) {
  const auto& variable = to.seller->headers_variable;
  const auto lines = variable.empty() ? "" : first_set({variable}, host);
  decltype(to.choice.headers) all;
  for (const auto line : nonblank_lines(lines))
    if (const auto colon = line.find(':'); colon != line.npos)
      all.emplace_back(trim(line.substr(0, colon)), line.substr(colon + 1));
    else
      return fail(
          fmt::format("each line of {} must be 'Name: value'", variable));
  const auto from_variable = all.size();
  all.insert(all.end(), to.choice.headers.begin(), to.choice.headers.end());
  for (std::size_t at = 0; at < all.size(); ++at) {
    auto& [name, text] = all[at];
    const auto source = at < from_variable ? variable : "llm.headers";
    text = std::string{trim(text)};
    if (!is_header_name(name))
      return fail(fmt::format("{} has a name that no header may have", source));
    if (has_control_or('\x7f', text))
      return fail(fmt::format("the header '{}' has a line break or another "
                              "control character in it: correct {}",
                              name, source));
    if (const auto lower = lowercase(name);
        lower == "content-length" || lower == "transfer-encoding")
      return fail(fmt::format("{} cannot set '{}', which troupe writes itself",
                              source, name));
  }
  to.choice.headers = std::move(all);
  return {};
}

bool has_a_key_in_a_header(const model_choice& choice) {
  return std::ranges::any_of(choice.headers, [](const auto& header) {
    const auto name = lowercase(header.first);
    return (name == "authorization" || name.ends_with("api-key")) &&
           !header.second.empty();
  });
}

/// OpenAI's models since GPT-6 may refuse tools on chat completions.
bool prefers_responses(std::string_view name) {
  if (!name.starts_with("gpt-"))
    return false;
  name.remove_prefix(4);
  return to_number(name.substr(0, name.find_first_of(".-"))) >= 6;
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
      has_a_key_in_a_header(to.choice) || (is_openai && !to.is_the_vendor_s()))
    return {};
  return fail(fmt::format(
      "the model '{}' needs a key: set {}{}", to.choice.name,
      fmt::join(to.seller->key_variables, " or "),
      is_openai ? ", or point OPENAI_BASE_URL at a server of your own" : ""));
}

/// The key, the headers, and every part of the address that may be a secret.
std::vector<std::string> secrets_of(const destination& to) {
  std::vector<std::string> all{to.choice.api_key};
  for (const auto& header : to.choice.headers) {
    all.push_back(header.second);
    // A server may repeat a token without its `Bearer`.
    all.push_back(header.second.substr(header.second.rfind(' ') + 1));
  }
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
  const bool has_an_address =
      !trim(to.choice.base_url).empty() ||
      !first_set(seller->address_variables, host).empty();
  for (const auto resolve : {resolve_address, resolve_headers, resolve_key})
    if (auto resolved = resolve(to, host); !resolved)
      return fail(std::move(resolved.error()));
  // An address that the user gave keeps its format, and so does an
  // `extra_body`, which was written for it.
  if (is(seller, "openai") && !has_an_address && to.choice.api.empty() &&
      !to.choice.extra_body && prefers_responses(to.choice.name))
    to.format = &responses_format;
  if (to.is_ollama())
    to.known.add(quirk::schema_stops_calls);
  if (!to.choice.price && to.is_the_vendor_s())
    to.choice.price = list_price(seller->prefixes.front(), to.choice.name);
  // OpenAI has retired `max_tokens`, but most servers that imitate its API know
  // no other name.
  to.newer_limit_name =
      is(seller, "azure") || (is(seller, "openai") && to.is_the_vendor_s());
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
  if (const auto& key = choice.api_key; !key.empty()) {
    if (is_messages)
      all.push_back("x-api-key: " + key);
    if (is(seller, "azure"))
      all.push_back("api-key: " + key);
    else if (!is_messages || !is(seller, "anthropic"))
      all.push_back("Authorization: Bearer " + key);
  }
  add_own_headers(all);
  return all;
}

/// libcurl does not send a header that has no value.
void destination::add_own_headers(std::vector<std::string>& all) const {
  for (const auto& [name, text] : choice.headers) {
    std::erase_if(all, [start = lowercase(name) + ":"](const auto& header) {
      return lowercase(header.substr(0, start.size())) == start;
    });
    all.push_back(fmt::format("{}:{}{}", name, text.empty() ? "" : " ", text));
  }
}

bool destination::is_ollama() const {
  return is(seller, "ollama") || root.ends_with(":11434") ||
         root.ends_with(":11434/v1");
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
