#pragma once

#include "cli/live/row.hpp"
#include "cli/live/run_tree.hpp"
#include "providers/journal/line_codec.hpp"

namespace troupe::core::cli {

/// The lines that show a run at one moment, no more than the screen has rows.
/// The work is bounded by the screen, and not by the run.
std::vector<std::string> draw_frame(const run_tree& run, const screen& on,
                                    const line_codec& codec, moment now,
                                    bool is_stopping);

} // namespace troupe::core::cli
