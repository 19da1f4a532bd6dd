#pragma once

#include <string>

namespace troupe::core {

/// Version 4, in lower case.
std::string random_uuid();

} // namespace troupe::core
