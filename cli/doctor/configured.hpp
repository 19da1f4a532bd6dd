#pragma once

// Finds what config.yaml does to a workflow with no settings of its own, by
// loading such a workflow.

#include "cli/commands.hpp"
#include "cli/doctor/finding.hpp"

namespace troupe::core::cli {

/// Returns a finding for each problem in the file, or one finding that says
/// there are none.
std::vector<named_finding> config_findings(const std::filesystem::path& file,
                                           const diagnostics& problems);

/// Returns the settings that the defaults give a provider. Fails if the
/// provider cannot honour them.
tl::expected<sandbox_settings, finding>
default_settings_on(const std::string& provider, config::load_options loading);

model_choice model_of_a_plain_workflow(const config::load_options& loading);

} // namespace troupe::core::cli
