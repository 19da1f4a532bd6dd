#include "providers/models/destination.hpp"

#include <fmt/ranges.h>

#include "tests/support/checks.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

// These cases only work out addresses, and make no request.
BOOST_AUTO_TEST_SUITE(a_model_s_name)

namespace {

/// Resolves a choice with every key variable set to its own name.
result<destination> with_all_keys(model_choice choice,
                                  environment::variables more = {}) {
  for (const auto& prefix : model_prefixes())
    for (const auto& name : vendor_of(prefix + "/m")->key_variables)
      more[name] = name;
  return destination::of(std::move(choice), environment{std::move(more)});
}

std::string url_of(model_choice choice, environment::variables more = {}) {
  const auto to = with_all_keys(std::move(choice), std::move(more));
  return to ? to->url(*to->format) : to.error().message;
}

} // namespace

BOOST_AUTO_TEST_CASE(selects_its_vendor_s_address_and_only_that_vendor_s_key) {
  const std::vector<std::array<std::string, 3>> rows{
      {"claude-x", "https://api.openai.com/v1/chat/completions",
       "OPENAI_API_KEY"},
      {"Anthropic/m", "https://api.anthropic.com/v1/messages",
       "ANTHROPIC_API_KEY"},
      {"google/m",
       "https://generativelanguage.googleapis.com/v1beta/openai/chat/"
       "completions",
       "GEMINI_API_KEY"},
      {"groq/m", "https://api.groq.com/openai/v1/chat/completions",
       "GROQ_API_KEY"},
      {"openrouter/m", "https://openrouter.ai/api/v1/chat/completions",
       "OPENROUTER_API_KEY"},
      {"deepseek/m", "https://api.deepseek.com/v1/chat/completions",
       "DEEPSEEK_API_KEY"},
      {"mistral/m", "https://api.mistral.ai/v1/chat/completions",
       "MISTRAL_API_KEY"},
      {"xai/m", "https://api.x.ai/v1/chat/completions", "XAI_API_KEY"},
      {"ollama_chat/m", "http://localhost:11434/v1/chat/completions", ""}};
  for (const auto& [name, url, key] : rows) {
    BOOST_TEST(url_of({.name = name}) == url);
    BOOST_TEST(with_all_keys({.name = name}).value().choice.api_key == key);
  }
}

BOOST_AUTO_TEST_CASE(loses_only_its_first_prefix) {
  BOOST_TEST(with_all_keys({.name = "OpenAI/Org/M"}).value().choice.name ==
             "Org/M");
}

BOOST_AUTO_TEST_CASE(takes_an_address_however_much_of_the_path_it_has) {
  for (const auto* address :
       {"http://h", "http://h/v1/", "http://h/v1/messages"})
    BOOST_TEST(
        url_of({.name = "anthropic/m"}, {{"ANTHROPIC_BASE_URL", address}}) ==
        "http://h/v1/messages");
  BOOST_TEST(url_of({.name = "gemini/m", .base_url = "http://h/v1beta"}) ==
             "http://h/v1beta/openai/chat/completions");
  BOOST_TEST(url_of({.name = "m",
                     .base_url = "https://api.openai.com/?a=b",
                     .api = "responses"}) ==
             "https://api.openai.com/v1/responses?a=b");
  BOOST_TEST(has(url_of({.name = "groq/m", .base_url = "h"}), "GROQ_API_BASE"));
}

BOOST_AUTO_TEST_CASE(takes_ollama_s_host_without_a_scheme) {
  const auto root_for = [](const char* host) {
    return with_all_keys({.name = "ollama/m"}, {{"OLLAMA_HOST", host}})
        .value()
        .root;
  };
  BOOST_TEST(root_for("h") == "http://h:11434/v1");
  BOOST_TEST(root_for("h:1") == "http://h:1/v1");
  BOOST_TEST(root_for(":1") == "http://127.0.0.1:1/v1");
  BOOST_TEST(root_for("[::1]") == "http://[::1]:11434/v1");
}

BOOST_AUTO_TEST_CASE(reaches_azure_by_its_dated_api_only_when_given_a_date) {
  environment::variables host{{"AZURE_OPENAI_ENDPOINT", "http://h/"}};
  BOOST_TEST(url_of({.name = "azure/d"}, host) ==
             "http://h/openai/v1/chat/completions");
  host["AZURE_API_VERSION"] = "2024-10-21";
  BOOST_TEST(
      url_of({.name = "azure/d"}, host) ==
      "http://h/openai/deployments/d/chat/completions?api-version=2024-10-21");
  BOOST_TEST(url_of({.name = "azure/d", .api = "responses"}, host) ==
             "http://h/openai/responses?api-version=2024-10-21");
  const std::string pasted =
      "http://h/openai/deployments/e/chat/completions?api-version=1";
  BOOST_TEST(url_of({.name = "azure/d", .base_url = pasted}, host) == pasted);
  BOOST_TEST(has(url_of({.name = "azure/d"}), "set AZURE_API_BASE"));
}

BOOST_AUTO_TEST_CASE(puts_the_key_in_the_header_that_its_vendor_reads) {
  const auto headers_for = [](const char* name) {
    const auto to =
        with_all_keys({.name = name, .base_url = "http://h", .api_key = "k"})
            .value();
    return fmt::format("{}", fmt::join(to.headers(*to.format), "|"));
  };
  BOOST_TEST(headers_for("anthropic/m")
                 .ends_with("json|anthropic-version: 2023-06-01|x-api-key: k"));
  BOOST_TEST(headers_for("azure/m").ends_with("json|api-key: k"));
  BOOST_TEST(headers_for("xai/m").ends_with("json|Authorization: Bearer k"));
}

BOOST_AUTO_TEST_CASE(names_the_variable_of_a_missing_key) {
  const environment host{{{"OPENAI_API_KEY", "k"}, {"GEMINI_API_KEY", " "}}};
  BOOST_TEST(destination::of({.name = "gemini/m"}, host).error().message ==
             "the model 'm' needs a key: set GEMINI_API_KEY or GOOGLE_API_KEY");
  BOOST_TEST(
      destination::of({.name = "m", .base_url = "http://h"}, environment{})
          .has_value());
}

BOOST_AUTO_TEST_CASE(keeps_the_secrets_of_its_address_out_of_quotes) {
  const auto to =
      with_all_keys(
          {.name = "m", .base_url = "http://u:hunter2@h/v1?key=abcdefg"})
          .value();
  BOOST_TEST(to.shown() == "http://h/v1");
  BOOST_TEST(to.quoted("hunter2 abcdefg") == "[key] [key]");
}

BOOST_AUTO_TEST_CASE(keeps_a_key_out_of_quotes_as_json_spells_it_too) {
  auto odd = with_all_keys({.name = "m"}).value();
  odd.choice.api_key = R"(abc"def)";
  const std::string said = R"(abc"def abc\"def)";
  BOOST_TEST(odd.quoted(said) == "[key] [key]");
}

BOOST_AUTO_TEST_CASE(defaults_to_the_first_vendor_that_is_set_up) {
  environment::variables host;
  BOOST_TEST(default_model(environment{host}) == "gpt-6-luna");
  for (const auto& [variable, prefix] : {std::pair{"OLLAMA_HOST", "ollama"},
                                         {"GROQ_API_KEY", "groq"},
                                         {"GOOGLE_API_KEY", "gemini"},
                                         {"ANTHROPIC_API_KEY", "anthropic"},
                                         {"OPENAI_API_KEY", "openai"}}) {
    host[variable] = "set";
    BOOST_TEST(prefix_of(default_model(environment{host})) == prefix);
  }
}

BOOST_AUTO_TEST_CASE(that_changes_vendor_leaves_the_key_behind) {
  model_choice choice{.name = "gemini/a", .max_tokens = 9, .api_key = "k"};
  rename_model(choice, "Google/b");
  BOOST_TEST(choice.api_key == "k");
  rename_model(choice, "groq/c");
  BOOST_TEST(choice.api_key.empty());
  BOOST_TEST(choice.max_tokens.value_or(0) == 9U);
}

BOOST_AUTO_TEST_CASE(of_a_recent_gpt_uses_responses_only_at_openai) {
  BOOST_TEST(url_of({.name = "gpt-6-luna"}).ends_with("/responses"));
  BOOST_TEST(url_of({.name = "gpt-5.5"}).ends_with("/chat/completions"));
  BOOST_TEST(url_of({.name = "gpt-6-luna", .api = "chat"})
                 .ends_with("/chat/completions"));
  BOOST_TEST(url_of({.name = "gpt-6-luna"},
                    {{"OPENAI_BASE_URL", "https://api.openai.com/v1"}})
                 .ends_with("/chat/completions"));
}

BOOST_AUTO_TEST_CASE(has_a_list_price_only_at_its_vendor_s_address) {
  const auto input_price = [](model_choice choice) {
    const auto price = with_all_keys(std::move(choice)).value().choice.price;
    return price ? price->input : -1;
  };
  BOOST_TEST(input_price({.name = "anthropic/claude-haiku-4-5-20251001"}) == 1);
  BOOST_TEST(input_price({.name = "gpt-4o", .price = model_price{7}}) == 7);
  BOOST_TEST(input_price({.name = "gpt-4o-audio"}) == -1);
  BOOST_TEST(input_price({.name = "gpt-4o", .base_url = "http://a"}) == -1);
  for (const auto& prefix : model_prefixes())
    if (const auto& seller = *vendor_of(prefix + "/");
        !seller.default_model.empty() && !seller.key_variables.empty())
      BOOST_TEST(input_price({.name = seller.default_model}) > 0, prefix);
}

BOOST_AUTO_TEST_CASE(gets_the_user_s_headers_and_hides_them) {
  const environment::variables host{
      {"ANTHROPIC_CUSTOM_HEADERS", "A: from-host\r\nB:workspace-1\n"}};
  const auto to = with_all_keys({.name = "anthropic/m",
                                 .headers = {{"a", "Bearer token-1"},
                                             {"X-Api-Key", "own"}}},
                                host)
                      .value();
  BOOST_TEST(
      fmt::format("{}", fmt::join(to.headers(*to.format), "|"))
          .ends_with("01|B: workspace-1|a: Bearer token-1|X-Api-Key: own"));
  BOOST_TEST(to.quoted("token-1 in workspace-1") == "[key] in [key]");
  BOOST_TEST(with_all_keys({.name = "m"}, host).value().choice.headers.empty());
  const auto why = url_of({.name = "m", .headers = {{"a", "x\r\nsecret: y"}}});
  BOOST_TEST((has(why, "line break") && !has(why, "secret")));
}

BOOST_AUTO_TEST_SUITE_END()
