#pragma once

// The internal messages of a run's public actor. <troupe/caf.hpp> has the
// public ones.

namespace troupe::core {

/// The run's owner, or its runtime, has gone.
struct dismiss_run {};

} // namespace troupe::core
