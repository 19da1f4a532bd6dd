#pragma once

// Reads and writes files on the machine that troupe runs on. Every function
// here blocks.

#include <filesystem>
#include <optional>

#include "messages/values/result.hpp"

namespace troupe::core {

/// Reads the rest of a file or a pipe. Fails if that is over `limit` bytes.
result<std::string> read_all(int file, std::size_t limit);

/// Reads a file's bytes as they are. Fails if there are over `limit`.
result<std::string> read_bytes(const std::filesystem::path& path,
                               std::size_t limit);

/// Reads a text file, which is UTF-8 unless a byte-order mark says otherwise.
result<std::string> read_text(const std::filesystem::path& path,
                              std::size_t limit);

/// Returns whether `inner` is `folder` or lies beneath it, once links are
/// followed.
bool lies_within(const std::filesystem::path& inner,
                 const std::filesystem::path& folder);

/// Works like `create_directories`, but the new folders are private to the
/// user. Sets `errno` on failure.
bool make_private_folders(const std::filesystem::path& folder);

/// Replaces a file atomically, making its folders first. If no `mode` is given,
/// an existing file keeps its mode.
result<void> replace_file(const std::filesystem::path& path,
                          std::string_view content,
                          std::optional<unsigned> mode = {});

} // namespace troupe::core
