#include "providers/sandboxes/hosted/orphans.hpp"

#include "providers/sandboxes/hosted/account.hpp"
#include "providers/sandboxes/hosted/owner_labels.hpp"
#include "providers/sandboxes/hosted/profiles.hpp"

namespace troupe::core::hosted {
namespace {

/// After this many seconds, a request to create is no longer on its way.
constexpr double seconds_in_flight = 120;

/// An account with an I/O thread of its own.
struct standalone_account {
  standalone_account(const profile& service, const environment& host,
                     const std::stop_token& stop = {})
      : http(loop, host), limiters(service, host),
        at(service, {http, host, stop}, limiters) {}

  io::event_loop loop;
  io::http_client http;
  shared_limiters limiters;
  account at;
};

} // namespace

result<void> remove_leased(const lease& terms, const environment& host) {
  const auto* service = profile_named(terms.provider);
  if (service == nullptr)
    return fail("this troupe has no provider named " + terms.provider);
  return check_variables(*service, host).and_then([&]() -> result<void> {
    standalone_account own{*service, host};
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

bool lacks_a_lease(const std::string& label,
                   const std::vector<found_lease>& held) {
  return std::none_of(held.begin(), held.end(), [&](const found_lease& each) {
    return each.terms.label == label || !each.problem.empty();
  });
}

result<std::vector<listed>>
unleased_sandboxes(const profile& service, const std::filesystem::path& leases,
                   const environment& host, const std::stop_token& stop) {
  const auto owner = recorded_owner(leases, service.traits.name);
  if (!owner || !check_variables(service, host))
    return {};
  standalone_account own{service, host, stop};
  auto running = own.at.owned_by(*owner);
  if (!running)
    return fail(own.at.describe(running.error()));
  // The leases are read second, since a lease is written before its sandbox is
  // made.
  const auto held = list_leases(leases);
  std::erase_if(*running, [&](const listed& found) {
    return !lacks_a_lease(found.label, held) || own.at.is_gone(found.id);
  });
  return std::move(*running);
}

} // namespace troupe::core::hosted
