#pragma once

// Reads and writes a folder as chunks, which is how files travel into and out
// of a sandbox. Both ends use these functions, and neither follows a link or
// leaves `root`, whatever the other sends.

#include <functional>

#include "messages/values/sandbox_calls.hpp"

namespace troupe::core::guest {

/// Whether to list an entry, and to look inside it if it is a folder.
using entry_filter =
    std::function<bool(const std::string& path, bool is_folder)>;

/// Lists `path` and all beneath it, parents first. The root itself is not
/// listed, nor is anything that is not a file, a folder or a link.
result<std::vector<tree_entry>> scan_tree(int root, const std::string& path,
                                          const entry_filter& wanted = {});

/// Fills in each chunk's `data`, or its `failure`.
void read_chunks(int root, std::vector<chunk>& chunks);

result<void> write_chunks(int root, const std::vector<chunk>& chunks);

/// Whether a path is relative, and has no empty name, `.`, `..` or NUL.
bool is_plain_path(std::string_view path);

} // namespace troupe::core::guest
