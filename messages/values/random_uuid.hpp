#pragma once

#include <string>

namespace troupe::core {

/// Returns a version 4 UUID, in lower case.
std::string random_uuid();

} // namespace troupe::core
