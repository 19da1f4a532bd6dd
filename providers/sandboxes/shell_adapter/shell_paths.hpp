#pragma once

// How the shell adapter finds the file that a call names. Each function blocks,
// and may throw `shell_channel::failure`.

#include "messages/text/shell_text.hpp"
#include "providers/sandboxes/shell_adapter/shell_channel.hpp"

namespace troupe::core::by_shell {

/// A path with its links followed, known to be one that tools may use.
struct resolved_path {
  std::string path; ///< The path from the workspace's root.
  std::string kind; ///< `file`, `folder`, `other` or `none`.
  std::uint64_t size = 0;
  std::uint64_t names = 0; ///< The count of a file's hard links.
  file_version version = 0;
  std::string elsewhere; ///< The real path of a file of kept output.

  std::string word() const {
    return shell_quoted(elsewhere.empty() ? "./" + path : elsewhere);
  }
};

/// Returns nothing if the path leads outside the workspace.
std::optional<resolved_path> locate(const shell_channel& shell,
                                    const std::string& written);

/// Throws if the path leads outside the workspace.
resolved_path inspect(const shell_channel& shell, const std::string& written);

/// Throws unless the path leads to a regular file of the workspace.
resolved_path regular_file(const shell_channel& shell,
                           const std::string& written);

/// What `find` prints for each match of `selection`, which may be a great deal.
/// It passes through `file`, which is shell text.
std::string found_by(const shell_channel& shell, const std::string& selection,
                     const std::string& file = "\"$own/found\"");

/// The real path of the folder that tools know as `kept_prefix`.
std::string kept_folder_of(const shell_channel& shell);

/// Returns nothing unless the path is beneath `kept_prefix`.
std::optional<resolved_path> kept_file(const shell_channel& shell,
                                       const std::string& written);

} // namespace troupe::core::by_shell
