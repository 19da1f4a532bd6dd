#include "providers/sandboxes/hosted/orphans.hpp"

#include <fmt/format.h>

#include "messages/interfaces/hosted_loops.hpp"
#include "providers/models/managed_agents/orphans.hpp"
#include "providers/sandboxes/hosted/account.hpp"
#include "providers/sandboxes/hosted/owner_labels.hpp"
#include "providers/sandboxes/hosted/profiles.hpp"

namespace troupe::core::hosted {
namespace {

/// After this, a request to create is no longer on its way.
constexpr double seconds_in_flight = 120;

/// An account with an I/O thread of its own.
struct lone_account {
  lone_account(const profile& service, const environment& host,
               const std::stop_token& stop = {})
      : http(loop, host), limiters(service, host),
        at(service, {http, host, stop}, limiters) {}

  io::event_loop loop;
  io::http_client http;
  shared_limiters limiters;
  account at;
};

found_lease as_stray(const std::filesystem::path& leases,
                     const std::string& provider, const listed& found) {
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

bool lacks_a_lease(const std::string& label,
                   const std::vector<found_lease>& held) {
  return std::none_of(held.begin(), held.end(), [&](const found_lease& each) {
    return each.terms.label == label || !each.problem.empty();
  });
}

/// The labels of hosted loops that have sessions, and no lease.
result<std::set<std::string>>
unleased_loops(const std::filesystem::path& leases, const environment& host,
               const std::stop_token& stop) {
  const auto owner = recorded_owner(leases, std::string{loop_host});
  if (!owner)
    return {};
  auto labels = anthropic::labels_of(*owner, host, stop);
  const auto held = list_leases(leases);
  if (labels)
    std::erase_if(*labels,
                  [&](auto& each) { return !lacks_a_lease(each, held); });
  if (!labels || labels->empty())
    return labels;
  // Its run may have ended between the two looks.
  return anthropic::labels_of(*owner, host, stop).map([&](auto again) {
    std::erase_if(again, [&](auto& each) { return !labels->contains(each); });
    return again;
  });
}

} // namespace

result<void> remove_leased(const lease& terms, const environment& host) {
  if (terms.provider == loop_host)
    return anthropic::remove_sessions(terms.label, host);
  const auto* service = profile_named(terms.provider);
  if (service == nullptr)
    return fail("this troupe has no provider named " + terms.provider);
  return check_variables(*service, host).and_then([&]() -> result<void> {
    lone_account own{*service, host};
    const auto removed =
        terms.remote_id.empty()
            ? own.at.remove_labelled(
                  terms.label, std::difftime(std::time(nullptr),
                                             terms.created) < seconds_in_flight)
            : own.at.remove(terms.remote_id);
    if (!removed)
      return fail(own.at.describe(removed.error()));
    return {};
  });
}

inventory take_inventory(const std::filesystem::path& leases,
                         const environment& host, const std::stop_token& stop) {
  inventory taken;
  std::vector<found_lease> unleased;
  for (const auto& service : profiles()) {
    const auto owner = recorded_owner(leases, service.traits.name);
    if (!owner || !check_variables(service, host))
      continue;
    lone_account own{service, host, stop};
    const auto running = own.at.owned_by(*owner);
    if (!running) {
      taken.warnings.push_back("cannot look for sandboxes without a lease: " +
                               own.at.describe(running.error()));
      continue;
    }
    // Only now: a lease is written before its sandbox is made.
    const auto held = list_leases(leases);
    for (const auto& found : *running)
      if (lacks_a_lease(found.label, held) && !own.at.is_gone(found.id))
        unleased.push_back(as_stray(leases, service.traits.name, found));
  }
  if (const auto labels = unleased_loops(leases, host, stop))
    for (const auto& label : *labels)
      unleased.push_back(as_stray(leases, std::string{loop_host}, {"", label}));
  else
    taken.warnings.push_back("cannot look for sessions without a lease: " +
                             labels.error().message);
  taken.sandboxes = list_leases(leases);
  taken.sandboxes.insert(taken.sandboxes.end(), unleased.begin(),
                         unleased.end());
  return taken;
}

} // namespace troupe::core::hosted
