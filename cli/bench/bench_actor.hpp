#pragma once

#include "cli/bench/bench_case.hpp"
#include "flows/step.hpp"

namespace troupe::core::cli {

/// The step that measures one case. The step's output is the previous output
/// followed by the case's figures, as a line of JSON.
steps::custom bench_step(bench_case measured);

} // namespace troupe::core::cli
