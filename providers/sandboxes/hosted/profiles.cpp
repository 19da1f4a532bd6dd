#include "providers/sandboxes/hosted/profiles.hpp"

#include <fmt/format.h>

namespace troupe::core::hosted {
namespace {

/// Adds the objections that all services have.
std::vector<profile> completed(std::vector<profile> all) {
  for (auto& service : all)
    service.traits.objections = [own = service.traits.objections,
                                 longest = service.longest_life,
                                 pulls = service.traits.honours("pull")](
                                    const sandbox_settings& settings) {
      auto found = own ? own(settings) : std::vector<objection>{};
      if (pulls && settings.pull == false &&
          std::none_of(found.begin(), found.end(),
                       [](const auto& each) { return each.key == "pull"; }))
        found.push_back({"pull", "the service decides when to fetch an "
                                 "image: remove it"});
      if (settings.ttl > longest)
        found.push_back(
            {"ttl", fmt::format("give at most {}", longest.count())});
      return found;
    };
  return all;
}

} // namespace

const std::vector<profile>& profiles() {
  static const auto all = completed({
      e2b_profile(),
      novita_profile(),
      daytona_profile(),
      flyio_profile(),
      agentcore_profile(),
      modal_profile(),
      tenki_profile(),
  });
  return all;
}

const profile* profile_named(std::string_view name) {
  for (const auto& each : profiles())
    if (each.traits.name == name)
      return &each;
  return nullptr;
}

} // namespace troupe::core::hosted
