#pragma once

// Fills in the `{{name}}` holes of a `sandbox` mapping. Values stay data: no
// shell parses one, and a `${NAME}` inside one reads no variable.

#include "flows/text_template.hpp"
#include "messages/values/content_digest.hpp"
#include "messages/values/sandbox.hpp"

namespace troupe::core {

bool has_holes(std::string_view written);

/// Returns the texts of the settings that have holes.
std::vector<std::string> texts_with_holes(const sandbox_settings& written);

/// Two contexts have one digest if they would prepare the same sandbox.
content_digest preparation_digest(const sandbox_settings& written,
                                  const step_context& context);

/// Where the values come from.
struct sandbox_values {
  const step_context& context;
  /// The texts that an item inherits are filled in as the workflow's were.
  const std::vector<std::string>& inherited;
  const step_context& opening;
  const std::map<std::string, std::string>& host_variables;
  const std::filesystem::path& launch_directory;
  warner warn;
};

/// `planned` is `written` with its host paths and variables resolved. Fails if
/// a value cannot stand where it is put.
result<sandbox_settings> filled_in(const sandbox_settings& written,
                                   sandbox_settings planned,
                                   const sandbox_values& values);

/// Says what is wrong with the `workdir` or the `user` of a container or a pod,
/// or returns empty text.
std::string objection_to_image_folder(const std::string& workdir);
std::string objection_to_user(const std::string& user);

} // namespace troupe::core
