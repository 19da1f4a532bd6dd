#pragma once

#include <filesystem>

#include "flows/text_template.hpp"

namespace troupe::core {

/// Where a file named by a template lies; `name` is `written` filled in. A
/// value may not lead it out of the launch directory, or out of the folder that
/// the author spelt out before any hole. Follows links, so it blocks: use
/// `offload`.
result<std::filesystem::path> host_path(const text_template& written,
                                        const std::string& name,
                                        const std::filesystem::path& launch);

} // namespace troupe::core
