#pragma once

// What a run's public actor is told, beside the messages of <troupe/caf.hpp>.

namespace troupe::core {

/// Its owner, or its runtime, has gone.
struct dismiss_run {};

} // namespace troupe::core
