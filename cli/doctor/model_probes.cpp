// Probes the model servers. A probe requests only the server's list of models,
// and of Ollama their context lengths.

#include <fmt/format.h>

#include "cli/doctor/probes.hpp"
#include "flows/host_references.hpp"
#include "messages/text/text.hpp"
#include "providers/models/cut_prompt.hpp"
#include "providers/models/destination.hpp"
#include "providers/models/server_errors.hpp"

namespace troupe::core::cli {
namespace {

using model_names = std::vector<std::string>;

bool is_sold_by(const destination& to, std::string_view prefix) {
  return to.seller->prefixes.front() == prefix;
}

hosted::outcome<hosted::reply> ask_for_models(const destination& to,
                                              const probe_context& with) {
  const auto ask = [&](quirks server) {
    return hosted::send(with.http,
                        {.url = to.url({.path = "/models"}, server),
                         .headers = to.headers(*to.format),
                         .method = "GET"},
                        with.stop);
  };
  auto got = ask({});
  if (!got || got->status != 404 || !to.may_lack_v1())
    return got;
  quirks server;
  server.add(quirk::needs_v1);
  return ask(server);
}

finding unreachable(const destination& to, const hosted::api_error& why) {
  const auto remedy = fmt::format(
      "{}check {}",
      is_sold_by(to, "ollama") ? "run 'ollama serve', or "
      : to.is_the_vendor_s()   ? "check the network and the proxy, or "
                               : "start the server, or ",
      to.address_settings());
  if (why.is == hosted::api_error_kind::stopped)
    return no_answer_from(to.shown(), remedy);
  return {health::no, fmt::format("cannot reach {}: {}", to.shown(), remedy),
          to.quoted(why.words)};
}

finding refused(const destination& to, const hosted::reply& got) {
  const auto status = got.status;
  const auto body = got.json();
  const auto words =
      body.is_structured() ? read_error(status, body).why.message : "";
  // Some errors are not quoted. A refusal of a key repeats part of the key, and
  // a password is sent encoded, so redaction would miss both.
  const bool may_quote =
      status != 401 && !words.empty() &&
      without_secrets(to.choice.base_url) == to.choice.base_url;
  const auto said = fmt::format("HTTP {}{}", status,
                                may_quote ? ": " + to.quoted(words) : "");
  const auto advise = [&](health is, std::string_view what) {
    return finding{is, fmt::format("{} {}", to.shown(), what), said};
  };
  // A key may be allowed to request completions but not the list.
  if (status == 403 && words.find("Missing scopes") != words.npos)
    return advise(health::untried, "lets this key list no models");
  // Gemini and xAI refuse a key with 400.
  if (status == 401 || status == 403 ||
      (status == 400 && lowercase(words).find("api key") != words.npos))
    return advise(health::no,
                  fmt::format("{}: set {} to one that it accepts",
                              to.choice.api_key.empty() ? "wants a key"
                                                        : "refused the key",
                              to.key_settings()));
  if (status / 100 == 2 || status == 404 || status == 405 || status == 501)
    return advise(health::untried,
                  "answers, but has no list of models: if a run fails, check " +
                      to.address_settings());
  if (status == 429)
    return advise(health::untried, "is limiting requests: try again later");
  if (status == 402)
    return advise(health::no, "wants payment: add credit to the account");
  return advise(health::no,
                (status >= 500 ? "is failing: try again later, or check "
                               : "refused the request: check ") +
                    to.address_settings());
}

tl::expected<model_names, finding> models_at(const destination& to,
                                             const probe_context& with) {
  const auto got = ask_for_models(to, with);
  if (!got)
    return tl::unexpected{unreachable(to, got.error())};
  const auto body = got->json();
  const auto& list = body.is_array() ? body : field(body, "data");
  // An Ollama with no models gives null for its list.
  if (got->status != 200 ||
      (!list.is_array() && text_field(body, "object") != "list"))
    return tl::unexpected{refused(to, *got)};
  if (is_sold_by(to, "openrouter"))
    return tl::unexpected{
        finding{health::untried,
                to.shown() + " answers, but lists its models for any key"}};
  model_names all;
  for (const auto& each : list)
    all.emplace_back(text_field(each, "id"));
  return all;
}

/// Looks for a model in a server's list. Gemini, Ollama and Anthropic each list
/// a longer name than requests use.
bool is_listed(const std::string& name, const model_names& all) {
  return std::ranges::any_of(all, [&](const std::string& id) {
    return id == name || id == "models/" + name || id == name + ":latest" ||
           id.starts_with(name + "-20");
  });
}

/// Asks Ollama's own API, which lies beside its `/v1`. Gives null on a failure.
value ask_ollama(const destination& to, std::string_view path,
                 const value& question, const probe_context& with) {
  const auto got = hosted::send(
      with.http,
      {.url = fmt::format("{}{}{}", to.root.substr(0, to.root.rfind("/v1")),
                          path, to.query),
       .headers = to.headers(*to.format),
       .body = question.is_null() ? "" : to_json(question),
       .method = question.is_null() ? "GET" : "POST"},
      with.stop);
  return got && got->status == 200 ? got->json() : value{};
}

/// Gives zero if the model is not loaded and its Modelfile sets no length.
std::uint64_t context_length(const destination& to, const probe_context& with) {
  const auto loaded = ask_ollama(to, "/api/ps", {}, with);
  for (const auto& each : field(loaded, "models"))
    if (is_listed(to.choice.name, {std::string{text_field(each, "name")}}))
      if (const auto length = count_field(each, "context_length"); length > 0)
        return length;
  const auto shown =
      ask_ollama(to, "/api/show", {{"model", to.choice.name}}, with);
  constexpr std::string_view name = "num_ctx ";
  for (const auto line : nonblank_lines(text_field(shown, "parameters")))
    if (line.starts_with(name))
      return static_cast<std::uint64_t>(std::clamp(
          to_number(trim(line.substr(name.size()))).value_or(0), 0.0, 1e12));
  return 0;
}

/// Ollama drops what does not fit its context, and reports no error.
finding with_its_context(const destination& to, const probe_context& with) {
  constexpr std::uint64_t enough_for_an_agent = 16384;
  const auto length = context_length(to, with);
  const auto listed = to.shown() + " lists it";
  if (length >= enough_for_an_agent)
    return {health::ok,
            fmt::format("{}, with a context of {} tokens", listed, length)};
  return {length == 0 ? health::ok : health::untried,
          fmt::format("{}, but its context {} tokens, and Ollama cuts a longer "
                      "prompt in silence: {}",
                      listed,
                      length == 0 ? "may be only 4096"
                                  : fmt::format("is only {}", length),
                      how_to_raise_context(to))};
}

finding probe_choice(model_choice choice, const probe_context& with) {
  std::vector texts{&choice.base_url, &choice.api_key};
  for (auto& header : choice.headers)
    texts.push_back(&header.second);
  for (auto* text : texts) {
    auto filled = fill_host_references(*text, with.services.host_variable);
    if (!filled)
      return {health::no, filled.error().message};
    *text = std::move(*filled);
  }
  if (vendor_of(choice.name) == nullptr)
    return {health::no, "its prefix is unknown: for a server that speaks "
                        "OpenAI's API, write openai/NAME and give base_url"};
  const auto to = destination::of(std::move(choice), with.host);
  if (!to)
    return {health::no, to.error().message};
  const auto all = models_at(*to, with);
  if (!all)
    return all.error();
  const auto& name = to->choice.name;
  if (is_listed(name, *all))
    return to->is_ollama() ? with_its_context(*to, with)
                           : finding{health::ok, to->shown() + " lists it"};
  if (is_sold_by(*to, "ollama"))
    return {health::no, fmt::format("{} lacks it: run 'ollama pull {}'",
                                    to->shown(), name)};
  // Some servers take any name, and a list may leave out aliases.
  return {health::untried,
          to->shown() + " does not list it: if a run fails, name another with "
                        "--model, or 'llm' in config.yaml"};
}

} // namespace

std::vector<std::string> vendor_prefixes() {
  auto all = model_prefixes();
  std::erase_if(all, [](const std::string& prefix) {
    return vendor_of(prefix + "/")->prefixes.front() != prefix;
  });
  return all;
}

std::string variable_missing_for(const std::string& prefix,
                                 const environment& host) {
  const auto& seller = *vendor_of(prefix + "/");
  return seller.key_variables.empty() ||
                 !first_set(seller.key_variables, host).empty() ||
                 !first_set(seller.address_variables, host).empty()
             ? ""
             : seller.key_variables.front();
}

finding probe_vendor(const std::string& prefix, const probe_context& with) {
  const auto to = destination::of({.name = prefix + "/NAME"}, with.host);
  if (!to)
    return {health::no, to.error().message};
  const auto all = models_at(*to, with);
  if (!all)
    return all.error();
  return {health::ok, fmt::format("{} lists {} model{}", to->shown(),
                                  all->size(), all->size() == 1 ? "" : "s")};
}

finding probe_model(model_choice choice, const probe_context& with) {
  const auto name = excerpt(choice.name, 80);
  auto found = choice.name.starts_with("script:")
                   ? finding{health::ok, "it is scripted"}
                   : probe_choice(std::move(choice), with);
  found.what = fmt::format("{}: {}", name, found.what);
  return found;
}

} // namespace troupe::core::cli
