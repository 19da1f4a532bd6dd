#include "messages/interfaces/catalogue.hpp"

#include "messages/interfaces/hosted_loops.hpp"

namespace troupe::core {

const provider_traits* find_provider(const catalogue& catalogue,
                                     std::string_view name) {
  for (const auto& known : catalogue.providers)
    if (known.name == name)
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
  all.emplace_back(loop_host);
  return all;
}

} // namespace troupe::core
