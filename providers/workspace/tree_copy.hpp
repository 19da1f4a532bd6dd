#pragma once

// Copies trees of files between host folders and sandboxes. Everything here
// blocks.

#include <atomic>
#include <filesystem>

#include "providers/guest/tree_chunks.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::core {

using manifest = std::vector<tree_entry>;

/// One end of a copy.
class tree {
public:
  virtual ~tree() = default;

  /// Lists `path` and all beneath it. An empty path means everything.
  virtual result<manifest> list(const std::string& path) = 0;
  /// Describes those of the paths that exist, and perhaps others too.
  virtual result<manifest> look_up(const std::vector<std::string>&) {
    return list("");
  }
  virtual result<void> read(std::vector<chunk>& chunks) = 0;
  virtual result<void> write(const std::vector<chunk>& chunks) = 0;
};

/// A folder of the host. Nothing outside the folder is read or written, through
/// a link or otherwise. Writing creates the folder.
class folder_tree final : public tree {
public:
  explicit folder_tree(std::filesystem::path root,
                       guest::entry_filter wanted = {})
      : root_(std::move(root)), wanted_(std::move(wanted)) {}

  result<manifest> list(const std::string& path) override;
  result<manifest> look_up(const std::vector<std::string>& paths) override;
  result<void> read(std::vector<chunk>& chunks) override;
  result<void> write(const std::vector<chunk>& chunks) override;

  result<descriptor> open() const;

private:
  std::filesystem::path root_;
  guest::entry_filter wanted_;
};

/// A sandbox's workspace, reached through sandbox calls.
class sandbox_tree final : public tree {
public:
  /// With `is_scratch`, the tree is the sandbox's temporary folder instead,
  /// and with a `root` it is that folder.
  explicit sandbox_tree(std::function<sandbox_reply(sandbox_call)> ask,
                        bool is_scratch = false, std::string root = {})
      : ask_(std::move(ask)), is_scratch_(is_scratch), root_(std::move(root)) {}

  result<manifest> list(const std::string& path) override;
  result<manifest> look_up(const std::vector<std::string>& paths) override;
  result<void> read(std::vector<chunk>& chunks) override;
  result<void> write(const std::vector<chunk>& chunks) override;

private:
  std::function<sandbox_reply(sandbox_call)> ask_;
  bool is_scratch_;
  std::string root_;
};

/// How soon a copy gives up once it has been told to stop.
enum class stop_point : std::uint8_t {
  any_batch,   ///< For a destination that will then be thrown away.
  end_of_file, ///< Leaves no file half written.
};

/// Copies a batch at a time, keeping modes, times and links. A file that cannot
/// be read is reported at the end, after the rest have been copied.
result<void> copy_entries(const manifest& entries, tree& from, tree& to,
                          const std::atomic<bool>& stop = {},
                          stop_point stops_at = stop_point::any_batch);

/// Copies into an empty folder of the host without reading the files, by links
/// where the file system has them. Returns whether any bytes had to be copied.
result<bool> clone_entries(const manifest& entries,
                           const std::filesystem::path& from,
                           const std::filesystem::path& to,
                           const std::atomic<bool>& stop = {},
                           guest::sharing how = guest::sharing::reflink);

inline constexpr std::uint64_t most_taken_out = 2ULL << 30U;

/// Copies at most 2 GiB out of a sandbox, and fails if that was not all. A
/// stop leaves no file half written.
result<void> copy_out(manifest entries, tree& from, tree& to,
                      const std::atomic<bool>& stop = {});

/// The deletions, and then the new and changed entries, that lead to `after`.
manifest changes_between(const manifest& before, const manifest& after);

} // namespace troupe::core
