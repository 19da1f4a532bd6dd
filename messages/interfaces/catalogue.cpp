#include "messages/interfaces/catalogue.hpp"

#include <algorithm>

namespace troupe::core {

bool provider_traits::honours(std::string_view key) const {
  return std::ranges::find(keys, key) != keys.end();
}

bool provider_traits::has(ability wanted) const {
  return std::ranges::find(abilities, wanted) != abilities.end();
}

std::vector<std::string_view>
image_keys_and(std::initializer_list<std::string_view> more) {
  std::vector<std::string_view> keys{"image", "cpu", "memory_mb", "pull",
                                     "packages.apt"};
  keys.insert(keys.end(), more);
  return keys;
}

const provider_traits* find_provider(const catalogue& catalogue,
                                     std::string_view name) {
  for (const auto& known : catalogue.providers)
    if (known.name == name)
      return &known;
  return nullptr;
}

const provider_traits* find_provider(const catalogue& catalogue,
                                     ability wanted) {
  for (const auto& known : catalogue.providers)
    if (known.has(wanted))
      return &known;
  return nullptr;
}

const tool* find_tool(const catalogue& catalogue, std::string_view name) {
  for (const auto& known : catalogue.tools)
    if (known->spec().name == name)
      return known.get();
  return nullptr;
}

std::vector<std::string> tool_names(const catalogue& catalogue) {
  std::vector<std::string> all;
  all.reserve(catalogue.tools.size());
  for (const auto& known : catalogue.tools)
    all.push_back(known->spec().name);
  return all;
}

std::vector<std::string> provider_names(const catalogue& catalogue) {
  std::vector<std::string> all;
  all.reserve(catalogue.providers.size() + 1);
  for (const auto& known : catalogue.providers)
    all.push_back(known.name);
  all.push_back(catalogue.loop_service.name);
  return all;
}

std::vector<std::string> providers_honouring(const catalogue& catalogue,
                                             std::string_view key) {
  std::vector<std::string> able;
  for (const auto& known : catalogue.providers)
    if (known.honours(key))
      able.push_back(known.name);
  return able;
}

} // namespace troupe::core
