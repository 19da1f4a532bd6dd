#pragma once

#include <string>

namespace troupe::core::test {

/// A test that needs what this machine lacks. With CI=true that is a failure.
bool skip(const std::string& why);

} // namespace troupe::core::test
