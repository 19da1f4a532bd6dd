#pragma once

// Files of the machine that troupe runs on. Every function here blocks.

#include <filesystem>
#include <optional>

#include "messages/values/result.hpp"

namespace troupe::core {

/// All that is left in a file or a pipe, or an error past `limit` bytes.
result<std::string> read_all(int file, std::size_t limit);

/// A file's text as UTF-8. A byte-order mark says which encoding it has; with
/// none, it is UTF-8 if it can be and Windows-1252 if not.
result<std::string> read_text(const std::filesystem::path& path,
                              std::size_t limit);

/// Whether `inner` is `folder` or beneath it, once links are followed.
bool lies_within(const std::filesystem::path& inner,
                 const std::filesystem::path& folder);

/// Like `create_directories`, but private to the user. Sets `errno` if it
/// fails.
bool make_private_folders(const std::filesystem::path& folder);

/// Replaces a file in one step, making its folders first. Without a `mode`, it
/// keeps the one that it had.
result<void> replace_file(const std::filesystem::path& path,
                          std::string_view content,
                          std::optional<unsigned> mode = {});

} // namespace troupe::core
