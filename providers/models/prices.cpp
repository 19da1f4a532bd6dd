// List prices on 2026-12-29, as LiteLLM 1.115.1 gives them in its
// model_prices_and_context_window.json.

#include "providers/models/prices.hpp"

#include <algorithm>
#include <array>

namespace troupe::core {
namespace {

struct listed_model {
  std::string_view vendor;
  std::string_view name;
  model_price price;
};

constexpr auto listed_models = std::to_array<listed_model>({
    {"openai", "gpt-6-luna", {0.1, 0.5, 0.01, 0.125, {272'000, 2, 1.5}}},
    {"openai", "gpt-6-sol", {2, 10, 0.2, 2.5, {272'000, 2, 1.5}}},
    {"openai", "gpt-6.1-sol", {2, 10, 0.1, 2.5, {272'000, 2, 1.5}}},
    {"openai", "gpt-6.2-sol", {2, 10, 0.1, 2.5, {272'000, 2, 1.5}}},
    {"openai", "gpt-6.1-terra", {1, 5, 0.05, 1.25, {272'000, 2, 1.5}}},
    {"openai", "gpt-6-astra", {10, 50, 1, 12.5, {272'000, 2, 1.5}}},
    {"openai", "gpt-6.2-astra", {8, 40, 0.4, 10, {272'000, 2, 1.5}}},
    {"openai", "gpt-6.3-astra", {8, 40, 0.4, 10, {272'000, 2, 1.5}}},
    {"openai", "gpt-5.6-luna", {0.2, 1.2, 0.02, 0.25, {272'000, 2, 1.5}}},
    {"openai", "gpt-5.6-terra", {2, 12, 0.2, 2.5, {272'000, 2, 1.5}}},
    {"openai", "gpt-5.6-sol", {5, 30, 0.5, 6.25, {272'000, 2, 1.5}}},
    {"openai", "gpt-5.5", {5, 30, 0.5, {}, {272'000, 2, 1.5}}},
    {"openai", "gpt-5.4", {2.5, 15, 0.25, {}, {272'000, 2, 1.5}}},
    {"openai", "gpt-5.4-mini", {0.75, 4.5, 0.075}},
    {"openai", "gpt-5.4-nano", {0.2, 1.25, 0.02}},
    {"openai", "gpt-5.2", {1.75, 14, 0.175}},
    {"openai", "gpt-5.1", {1.25, 10, 0.125}},
    {"openai", "gpt-4.1", {2, 8, 0.5}},
    {"openai", "gpt-4.1-mini", {0.4, 1.6, 0.1}},
    {"openai", "gpt-4o", {2.5, 10, 1.25}},
    {"openai", "gpt-4o-mini", {0.15, 0.6, 0.075}},
    {"anthropic", "claude-haiku-5-5", {0.1, 0.5, 0.01, 0.125, {100'000, 5, 5}}},
    {"anthropic", "claude-haiku-4-5", {1, 5, 0.1, 1.25}},
    {"anthropic", "claude-sonnet-5-5", {2, 10, 0.1, 2.5}},
    {"anthropic", "claude-sonnet-5", {2, 10, 0.2, 2.5}},
    {"anthropic", "claude-sonnet-4-6", {3, 15, 0.3, 3.75}},
    {"anthropic", "claude-opus-5-5", {4, 20, 0.2, 5}},
    {"anthropic", "claude-opus-5", {5, 25, 0.5, 6.25}},
    {"anthropic", "claude-opus-4-8", {5, 25, 0.5, 6.25}},
    {"anthropic", "claude-fable-5-2", {8, 40, 0.2, 10}},
    {"anthropic", "claude-fable-5-1", {10, 50, 0.25, 12.5}},
    {"gemini", "gemini-flash-latest", {0.75, 3.75, 0.075}},
    {"gemini", "gemini-flash-lite-latest", {0.3, 2.5, 0.03}},
    {"gemini", "gemini-pro-latest", {2, 12, 0.2, {}, {200'000, 2, 1.5}}},
    {"gemini", "gemini-3.8-flash", {0.75, 3.75, 0.075}},
    {"gemini", "gemini-3.5-flash", {1.5, 9, 0.15}},
    {"gemini", "gemini-3.5-flash-lite", {0.3, 2.5, 0.03}},
    {"groq", "openai/gpt-oss-120b", {0.33, 0.71, 0.165}},
    {"groq", "openai/gpt-oss-20b", {0.17, 0.36, 0.09}},
    {"deepseek", "deepseek-flash", {0.3, 1.2, 0.006}},
    {"deepseek", "deepseek-v4-pro", {1.32, 3.96, 0.044}},
    {"mistral", "mistral-large-latest", {0.7, 2.1, 0.07}},
    {"mistral", "mistral-medium-latest", {1.5, 7.5, 0.15}},
    {"mistral", "mistral-small-latest", {0.15, 0.6, 0.015}},
    {"xai", "grok-4.7", {2, 6, 0.5, {}, {200'000, 2, 2}}},
    {"xai", "grok-4.3", {1.25, 2.5, 0.2, {}, {200'000, 2, 2}}},
});

/// Takes a date off a name, as in `gpt-5.5-2026-04-23` or
/// `claude-haiku-4-5-20251001`.
std::string_view without_date(std::string_view name) {
  const auto at = name.rfind("-202");
  const auto date = name.substr(std::min(at, name.size()));
  return (date.size() == 9 || date.size() == 11) &&
                 date.find_first_not_of("-0123456789") == date.npos
             ? name.substr(0, at)
             : name;
}

} // namespace

std::optional<model_price> list_price(std::string_view vendor,
                                      std::string_view name) {
  for (const auto& listed : listed_models)
    if (listed.vendor == vendor && listed.name == without_date(name))
      return listed.price;
  return std::nullopt;
}

} // namespace troupe::core
