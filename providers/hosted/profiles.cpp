#include "providers/hosted/profiles.hpp"

namespace troupe::core::hosted {

const std::vector<profile>& profiles() {
  static const std::vector<profile> all{};
  return all;
}

const profile* profile_named(std::string_view name) {
  for (const auto& each : profiles())
    if (each.traits.name == name)
      return &each;
  return nullptr;
}

} // namespace troupe::core::hosted
