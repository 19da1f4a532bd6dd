#pragma once

#include "messages/interfaces/catalogue.hpp"

namespace troupe::core::config {

/// Returns the JSON Schema (draft-07) of workflow files.
value workflow_schema(const catalogue& catalogue);

} // namespace troupe::core::config
