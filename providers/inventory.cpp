#include "providers/inventory.hpp"

#include "messages/interfaces/hosted_loops.hpp"
#include "providers/models/managed_agents/orphans.hpp"
#include "providers/sandboxes/hosted/orphans.hpp"
#include "providers/sandboxes/hosted/owner_labels.hpp"
#include "providers/sandboxes/hosted/profiles.hpp"

namespace troupe::core {
namespace {

found_lease as_orphan(const std::filesystem::path& leases,
                      const std::string& provider,
                      const hosted::listed& found) {
  return {.files = {leases, found.label},
          .terms = {.sandbox = found.label,
                    .provider = provider,
                    .description = provider + ", with no lease",
                    .owner = 0,
                    .created = 0,
                    .label = found.label,
                    .remote_id = found.id},
          .is_recorded = false};
}

/// The labels of hosted loops that have sessions, and no lease.
result<std::set<std::string>>
unleased_loops(const std::filesystem::path& leases, const environment& host,
               const std::stop_token& stop) {
  const auto owner = hosted::recorded_owner(leases, std::string{loop_host});
  if (!owner)
    return {};
  auto labels = anthropic::labels_of(*owner, host, stop);
  const auto held = list_leases(leases);
  if (labels)
    std::erase_if(*labels, [&](auto& each) {
      return !hosted::lacks_a_lease(each, held);
    });
  if (!labels || labels->empty())
    return labels;
  // A run may have ended between the two listings, so the sessions are listed
  // again.
  return anthropic::labels_of(*owner, host, stop).map([&](auto again) {
    std::erase_if(again, [&](auto& each) { return !labels->contains(each); });
    return again;
  });
}

} // namespace

inventory take_inventory(const std::filesystem::path& leases,
                         const environment& host, const std::stop_token& stop) {
  inventory taken;
  std::vector<found_lease> unleased;
  for (const auto& service : hosted::profiles()) {
    if (const auto found =
            hosted::unleased_sandboxes(service, leases, host, stop))
      for (const auto& each : *found)
        unleased.push_back(as_orphan(leases, service.traits.name, each));
    else
      taken.warnings.push_back("cannot look for sandboxes without a lease: " +
                               found.error().message);
  }
  if (const auto labels = unleased_loops(leases, host, stop))
    for (const auto& label : *labels)
      unleased.push_back(
          as_orphan(leases, std::string{loop_host}, {"", label}));
  else
    taken.warnings.push_back("cannot look for sessions without a lease: " +
                             labels.error().message);
  taken.sandboxes = list_leases(leases);
  taken.sandboxes.insert(taken.sandboxes.end(), unleased.begin(),
                         unleased.end());
  return taken;
}

} // namespace troupe::core
