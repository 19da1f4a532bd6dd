#pragma once

#include "cli/live/row.hpp"
#include "cli/live/run_tree.hpp"
#include "providers/journal/line_codec.hpp"

namespace troupe::core::cli {

/// Draws a run at one moment, in no more lines than the screen has rows. The
/// cost depends on the screen's size, not the run's.
std::vector<std::string> draw_frame(const run_tree& run, const screen& on,
                                    const line_codec& codec, moment now,
                                    bool is_stopping);

} // namespace troupe::core::cli
