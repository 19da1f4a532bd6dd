#pragma once

#include <optional>
#include <string_view>

#include "messages/values/usage.hpp"

namespace troupe::core {

/// A model's list price at its vendor's own address, if the table has it. The
/// vendor is named by its first prefix, and `name` has none.
std::optional<model_price> list_price(std::string_view vendor,
                                      std::string_view name);

} // namespace troupe::core
