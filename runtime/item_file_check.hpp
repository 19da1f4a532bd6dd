#pragma once

#include "actors/base/run_plan.hpp"

namespace troupe::core {

/// Reads the JSON Lines files of the top-level loops that follow other steps,
/// so that a broken line does not waste those steps' model calls. A file that
/// the run may yet write is left to its loop.
diagnostics check_later_item_files(const run_plan& plan);

} // namespace troupe::core
