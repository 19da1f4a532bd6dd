#pragma once

#include "cli/commands.hpp"
#include "messages/interfaces/sandbox_port.hpp"

namespace troupe::core::cli {

/// Opens a sandbox with an ended run's frozen settings, on a copy of the
/// workspace that it kept, for as long as `use` takes. Nothing of the run
/// changes. Returns the status of `use`, or says why it was not called.
int with_reopened_sandbox(
    const std::string& run, arguments& given, const environment& host,
    const std::function<int(const std::shared_ptr<sandbox_port>&)>& use);

} // namespace troupe::core::cli
