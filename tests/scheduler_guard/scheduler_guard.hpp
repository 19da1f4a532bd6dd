#pragma once

// A program that is linked with scheduler_guard.cpp aborts if code on one of
// CAF's scheduler threads takes a lock, waits, opens a file or loads a library.
// Only CAF itself and the language's runtime may do so there.

namespace troupe::core::test {

/// False if CAF is linked statically. The guard then cannot tell CAF's calls
/// from others, and does nothing.
bool scheduler_guard_is_on();

/// Until it is called with null, this thread puts the name of a forbidden call
/// into `found` and goes on. This is how the guard itself is tested.
void report_forbidden_calls_to(const char** found);

} // namespace troupe::core::test
