#pragma once

// Turns a loop's source into its list of items.

#include "flows/item_source.hpp"

namespace troupe::core {

inline constexpr std::size_t most_loop_items = 10'000'000;
inline constexpr std::size_t largest_loop_file = 512 * 1024 * 1024;

/// Returns a loop's items. `held` is a variable's value, or a file's text.
result<shared_value> items_from(const item_source& read,
                                const shared_value& held, const warner& warn);

} // namespace troupe::core
