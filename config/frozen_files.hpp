#pragma once

#include "config/yaml.hpp"
#include "messages/values/result.hpp"
#include "providers/io/environment.hpp"
#include "providers/journal/line_codec.hpp"

namespace troupe::core::config {

/// The loader's view of the disk. It remembers what it was asked, so that a
/// resumed run is loaded from the same files whatever has become of them.
class frozen_files {
public:
  /// The keys that `stored` left out: from their files again, or from
  /// variables.
  static result<secrets> fetch_keys(const value& stored,
                                    const environment& host);

  /// Reads what `stored` gave, with those keys back in their places.
  static result<frozen_files> thaw(const value& stored, const secrets& keys);

  /// As `read_yaml`.
  node_ptr read(const std::filesystem::path& file, const location& named_at,
                diagnostics& problems);

  /// Makes a tree stand for a file.
  void add(const std::filesystem::path& file, node_ptr root) {
    files_[file] = std::move(root);
  }

  bool has(const std::filesystem::path& file) const;

  /// The real path of a folder, or of a file; nothing if there is none.
  std::optional<std::filesystem::path> find(const std::filesystem::path& path,
                                            bool wants_a_folder);

  /// All that was read, less its comments and its keys. Those keys, and the
  /// variables that the files use as keys, are added to `found`.
  value stored(const environment& host, secrets& found) const;

  /// Of all that was read, whatever its names, layout and keys.
  std::uint64_t digest() const;

private:
  bool is_thawed_ = false;
  std::map<std::string, node_ptr> files_;
  std::map<std::string, std::string> real_paths_;
};

} // namespace troupe::core::config
