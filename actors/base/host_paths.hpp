#pragma once

#include <filesystem>

#include "flows/text_template.hpp"

namespace troupe::core {

/// Resolves the host file that a template names. `name` is `written` with its
/// values filled in. A value may not lead the path out of the launch directory,
/// or out of the folder that the author spelt out before the first placeholder.
/// The check follows links and so blocks: call it through `offload`.
result<std::filesystem::path> host_path(const text_template& written,
                                        const std::string& name,
                                        const std::filesystem::path& launch);

} // namespace troupe::core
