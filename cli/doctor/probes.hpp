#pragma once

// The probes of `troupe doctor`. Each probe blocks, may run beside the others,
// and removes whatever it creates.

#include <stop_token>

#include "cli/commands.hpp"
#include "cli/doctor/finding.hpp"
#include "providers/sandboxes/hosted/vendor.hpp"

namespace troupe::core::cli {

inline constexpr std::chrono::seconds time_to_probe{6};

struct probe_context {
  const environment& host;
  const core::services& services;
  io::http_client& http;
  /// A stop is requested after `time_to_probe`, or on a signal.
  std::stop_token stop;
};

inline finding no_answer_from(std::string_view who, std::string_view remedy) {
  return {health::no, std::string{who} + " did not answer in " +
                          std::to_string(time_to_probe.count()) +
                          " s: " + std::string{remedy}};
}

// state_probes.cpp

finding probe_state_folder(const probe_context& with);
finding probe_orphans(const probe_context& with);

// sandbox_probes.cpp

/// `settings` are those that a workflow with no `sandbox` key would get on this
/// provider.
finding probe_provider(const provider_traits& traits,
                       const sandbox_settings& settings,
                       const probe_context& with);

// local_probe.cpp

/// Provisions a sandbox of this machine, and runs a command in it.
finding probe_local(const provider_traits& traits, const probe_context& with);

// hosted_probes.cpp

finding probe_service(const hosted::profile& service,
                      const probe_context& with);
finding probe_hosted_loop(const probe_context& with);

// model_probes.cpp

/// Returns the main prefix of each vendor.
std::vector<std::string> vendor_prefixes();

/// Returns the variable that would set a vendor up, or empty text if the vendor
/// can be probed.
std::string variable_missing_for(const std::string& prefix,
                                 const environment& host);

finding probe_vendor(const std::string& prefix, const probe_context& with);
finding probe_model(model_choice choice, const probe_context& with);

} // namespace troupe::core::cli
