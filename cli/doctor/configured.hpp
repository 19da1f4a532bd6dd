#pragma once

// What config.yaml does to a workflow that says nothing for itself, learned by
// loading such a workflow.

#include "cli/commands.hpp"
#include "cli/doctor/finding.hpp"

namespace troupe::core::cli {

/// A line for each problem of the file, or one to say that there is none.
std::vector<named_finding> config_findings(const std::filesystem::path& file,
                                           const diagnostics& problems);

/// Fails if the provider cannot honour the defaults.
tl::expected<sandbox_settings, finding>
default_settings_on(const std::string& provider, config::load_options loading);

model_choice model_of_a_plain_workflow(const config::load_options& loading);

} // namespace troupe::core::cli
