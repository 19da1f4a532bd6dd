#pragma once

// Works out from a flow alone which steps read an earlier step's output.

#include "flows/step.hpp"

namespace troupe::core {

/// Whether the step itself, and not a step inside it, asks for the previous
/// output. A prompt to which that output is merely added does not count.
bool reads_previous_output(const step& any);

/// Whether any step of the flow `root` may read the output of `writer`. It
/// answers true whenever it cannot tell. The run's own output does not count.
bool is_output_read(const step& writer, const step& root);

} // namespace troupe::core
