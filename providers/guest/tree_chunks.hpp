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

/// Describes those of the paths that exist, and nothing beneath them.
std::vector<tree_entry> look_up(int root,
                                const std::vector<std::string>& paths);

/// How a `cloner` may avoid copying a file's bytes.
enum class sharing : std::uint8_t {
  reflink,
  hard_link, ///< For a source that nobody will change, and that is to go.
};

/// Copies one entry between folders of this machine, as a chunk would carry it.
class cloner {
public:
  cloner(int from, int to, sharing how);
  ~cloner();

  /// A file that has gone since it was listed is left out.
  result<void> clone(const tree_entry& entry);

  /// Whether the file system has refused a reflink.
  bool copies_bytes() const { return copies_bytes_; }

private:
  struct ends;
  std::unique_ptr<ends> ends_;
  sharing how_;
  bool copies_bytes_ = false;
};

/// Fills in each chunk's `data`, or its `failure`.
void read_chunks(int root, std::vector<chunk>& chunks);

result<void> write_chunks(int root, const std::vector<chunk>& chunks);

/// Whether a path is relative, and has no empty name, `.`, `..` or NUL.
bool is_plain_path(std::string_view path);

} // namespace troupe::core::guest
