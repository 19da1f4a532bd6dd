#pragma once

#include "runtime/resume.hpp"

namespace troupe::core {

/// Takes a run whose remote workspace was lost back to where that was last
/// saved. Adds what the journal must record of this to `changed_settings`, and
/// returns the warnings for the user. The function blocks.
result<std::vector<std::string>> rewind_to_saves(claimed_run& run,
                                                 const line_codec& codec,
                                                 value& changed_settings);

} // namespace troupe::core
