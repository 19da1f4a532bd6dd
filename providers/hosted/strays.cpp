#include "providers/hosted/strays.hpp"

#include <fmt/format.h>

#include "providers/hosted/account.hpp"
#include "providers/hosted/labels.hpp"
#include "providers/hosted/profiles.hpp"

namespace troupe::core::hosted {
namespace {

/// After this, a request to create is no longer on its way.
constexpr double seconds_in_flight = 120;

/// An account with an I/O thread of its own.
struct lone_account {
  lone_account(const profile& service, const environment& host)
      : http(loop, host), paces(service, host),
        at(service, {http, host, {}}, paces) {}

  io::loop loop;
  io::http_client http;
  shared_paces paces;
  account at;
};

found_lease as_stray(const std::filesystem::path& leases,
                     const profile& service, const listed& found) {
  return {.files = {leases, found.label},
          .terms = {.sandbox = found.label,
                    .provider = service.traits.name,
                    .description = service.traits.name + ", with no lease",
                    .owner = 0,
                    .created = 0,
                    .label = found.label,
                    .remote_id = found.id},
          .is_recorded = false};
}

} // namespace

result<void> remove_leased(const lease& terms, const environment& host) {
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

census take_census(const std::filesystem::path& leases,
                   const environment& host) {
  census taken;
  std::vector<found_lease> unleased;
  for (const auto& service : profiles()) {
    const auto owner = recorded_owner(leases, service.traits.name);
    if (!owner || !check_variables(service, host))
      continue;
    lone_account own{service, host};
    const auto running = own.at.owned_by(*owner);
    if (!running) {
      taken.warnings.push_back("cannot look for sandboxes without a lease: " +
                               own.at.describe(running.error()));
      continue;
    }
    // Only now: a lease is written before its sandbox is made.
    const auto held = list_leases(leases);
    for (const auto& found : *running)
      if (std::none_of(held.begin(), held.end(),
                       [&](const found_lease& each) {
                         return each.terms.label == found.label ||
                                !each.problem.empty();
                       }) &&
          !own.at.is_gone(found.id))
        unleased.push_back(as_stray(leases, service, found));
  }
  taken.sandboxes = list_leases(leases);
  taken.sandboxes.insert(taken.sandboxes.end(), unleased.begin(),
                         unleased.end());
  return taken;
}

} // namespace troupe::core::hosted
