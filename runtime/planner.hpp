#pragma once

#include "actors/base/run_plan.hpp"

namespace troupe::core {

/// Validates a flow, and resolves each of its models, providers, tool servers
/// and `${NAME}` references. It starts nothing.
tl::expected<std::shared_ptr<run_plan>, diagnostics>
plan_run(std::shared_ptr<const flow> flow, run_options options,
         const services& services);

} // namespace troupe::core
