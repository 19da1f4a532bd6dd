#pragma once

#include <filesystem>

#include "flows/item_source.hpp"

namespace troupe::core {

/// Returns the items of a loop's file. It blocks, so call it through `offload`.
result<shared_value> read_item_file(const item_source& source,
                                    const std::filesystem::path& file,
                                    const warner& warn);

} // namespace troupe::core
