#include "providers/models/managed_agents/orphans.hpp"

#include "providers/models/managed_agents/api_client.hpp"
#include "providers/sandboxes/hosted/owner_labels.hpp"

namespace troupe::core::anthropic {

result<void> remove_sessions(const std::string& label,
                             const environment& host) {
  io::event_loop loop;
  io::http_client http{loop, host};
  const auto service = api_client::of(http, host);
  if (!service)
    return fail(service.error());
  auto removed = (*service)->remove_labelled(label);
  // A second pass catches a session whose creation was still on its way when
  // the run was killed.
  if (removed && hosted::pause_for(std::chrono::seconds{1}, {}))
    removed = (*service)->remove_labelled(label);
  return removed.map_error([&](auto why) { return (*service)->explain(why); });
}

result<std::set<std::string>> labels_of(const std::string& owner,
                                        const environment& host,
                                        const std::stop_token& stop) {
  io::event_loop loop;
  io::http_client http{loop, host};
  const auto service = api_client::of(http, host);
  std::set<std::string> labels;
  if (!service)
    return labels;
  const auto all = (*service)->sessions(stop);
  if (!all)
    return fail((*service)->explain(all.error()));
  for (const auto& each : *all)
    if (hosted::is_label_of(owner, each.label))
      labels.insert(each.label);
  return labels;
}

} // namespace troupe::core::anthropic
