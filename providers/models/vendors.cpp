#include "providers/models/vendors.hpp"

#include <algorithm>

#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

/// The vendors are listed in the order in which a default model is looked for.
const std::vector<vendor>& vendors() {
  static const std::vector<vendor> all{
      {.prefixes = {"openai"},
       .address_variables = {"OPENAI_API_BASE", "OPENAI_BASE_URL"},
       .key_variables = {"OPENAI_API_KEY"},
       .default_address = "https://api.openai.com/v1",
       .default_model = "gpt-6-luna"},
      {.prefixes = {"anthropic"},
       .address_variables = {"ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"},
       .key_variables = {"ANTHROPIC_API_KEY"},
       .default_address = "https://api.anthropic.com",
       .api_path = "/v1",
       .default_model = "anthropic/claude-haiku-5-5",
       .format = &messages_format,
       .headers_variable = "ANTHROPIC_CUSTOM_HEADERS"},
      {.prefixes = {"gemini", "google"},
       .address_variables = {"GEMINI_API_BASE"},
       .key_variables = {"GEMINI_API_KEY", "GOOGLE_API_KEY"},
       .default_address = "https://generativelanguage.googleapis.com",
       .api_path = "/v1beta/openai",
       .default_model = "gemini/gemini-flash-latest"},
      {.prefixes = {"groq"},
       .address_variables = {"GROQ_API_BASE"},
       .key_variables = {"GROQ_API_KEY"},
       .default_address = "https://api.groq.com/openai/v1",
       .default_model = "groq/openai/gpt-oss-120b"},
      {.prefixes = {"ollama", "ollama_chat"},
       .address_variables = {"OLLAMA_API_BASE", "OLLAMA_HOST"},
       .default_address = "http://localhost:11434",
       .api_path = "/v1",
       .default_model = "ollama/llama3.2"},
      {.prefixes = {"openrouter"},
       .address_variables = {"OPENROUTER_API_BASE"},
       .key_variables = {"OPENROUTER_API_KEY"},
       .default_address = "https://openrouter.ai/api/v1"},
      {.prefixes = {"deepseek"},
       .address_variables = {"DEEPSEEK_API_BASE"},
       .key_variables = {"DEEPSEEK_API_KEY"},
       .default_address = "https://api.deepseek.com/v1"},
      {.prefixes = {"mistral"},
       .address_variables = {"MISTRAL_API_BASE"},
       .key_variables = {"MISTRAL_API_KEY"},
       .default_address = "https://api.mistral.ai/v1"},
      {.prefixes = {"xai"},
       .address_variables = {"XAI_API_BASE"},
       .key_variables = {"XAI_API_KEY"},
       .default_address = "https://api.x.ai/v1"},
      {.prefixes = {"azure"},
       .address_variables = {"AZURE_API_BASE", "AZURE_OPENAI_ENDPOINT"},
       .key_variables = {"AZURE_API_KEY", "AZURE_OPENAI_API_KEY"},
       .api_path = "/openai/v1"},
  };
  return all;
}

std::vector<std::string> of_all(std::vector<std::string> vendor::*column) {
  std::vector<std::string> all;
  for (const auto& each : vendors())
    all.insert(all.end(), (each.*column).begin(), (each.*column).end());
  return all;
}

} // namespace

std::string prefix_of(std::string_view model_name) {
  const auto slash = model_name.find('/');
  return slash == model_name.npos ? "openai"
                                  : lowercase(model_name.substr(0, slash));
}

const vendor* vendor_of(std::string_view model_name) {
  if (model_name.starts_with("script:"))
    return nullptr;
  const auto prefix = prefix_of(model_name);
  for (const auto& each : vendors())
    if (std::count(each.prefixes.begin(), each.prefixes.end(), prefix) > 0)
      return &each;
  return nullptr;
}

std::vector<std::string> model_prefixes() {
  return of_all(&vendor::prefixes);
}

std::vector<std::string> address_variables() {
  return of_all(&vendor::address_variables);
}

std::string first_set(const std::vector<std::string>& names,
                      const environment& host) {
  for (const auto& name : names)
    if (const auto found = host.find(name); found && !trim(*found).empty())
      return std::string{trim(*found)};
  return {};
}

std::string default_model(const environment& host) {
  for (const auto& each : vendors()) {
    const auto& variables = each.key_variables.empty() ? each.address_variables
                                                       : each.key_variables;
    if (!each.default_model.empty() && !first_set(variables, host).empty())
      return each.default_model;
  }
  return vendors().front().default_model;
}

bool is_header_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char next) {
    constexpr std::string_view separators = R"("(),/:;<=>?@[\]{})";
    return next > ' ' && next < '\x7f' &&
           separators.find(next) == std::string_view::npos;
  });
}

void rename_model(model_choice& choice, std::string name) {
  if (choice.is_price_of_name && name != choice.name)
    choice.price.reset();
  if (vendor_of(name) != vendor_of(choice.name))
    choice = {.temperature = choice.temperature,
              .max_tokens = choice.max_tokens,
              .idle_timeout = choice.idle_timeout,
              .price = choice.price};
  choice.name = std::move(name);
}

} // namespace troupe::core
