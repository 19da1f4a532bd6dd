#pragma once

#include "config/yaml.hpp"
#include "messages/values/result.hpp"
#include "providers/io/environment.hpp"
#include "providers/journal/line_codec.hpp"

namespace troupe::core::config {

/// The loader's view of the disk. The view remembers what the loader read, so
/// that a resumed run is loaded from the same files even if they have changed.
class frozen_files {
public:
  /// The secrets among the host's variables that the files of `stored` read.
  static secrets variables_read(const value& stored, const environment& host);

  /// Fetches the secrets that `stored` left out, from their files or from
  /// variables.
  static result<secrets> fetch_keys(const value& stored,
                                    const environment& host);

  /// Reads the result of `stored`, and puts the secrets back in their places.
  static result<frozen_files> thaw(const value& stored, const secrets& keys);

  /// Works as `read_yaml` does, and remembers the tree.
  node_ptr read(const std::filesystem::path& file, const location& named_at,
                diagnostics& problems);

  /// Makes a tree stand for a file.
  void add(const std::filesystem::path& file, node_ptr root) {
    files_[file] = std::move(root);
  }

  /// Whether the files come from a journal.
  bool is_thawed() const { return is_thawed_; }

  bool has(const std::filesystem::path& file) const;

  /// Returns the real path of a folder or a file, or nothing if it is missing.
  std::optional<std::filesystem::path> find(const std::filesystem::path& path,
                                            bool wants_a_folder);

  /// Returns every file that was read, without comments and secrets. The
  /// secrets, and the variables that the files use as secrets, are added to
  /// `found`.
  value stored(const environment& host, secrets& found) const;

  /// Returns only what `stored` would add to `found`.
  secrets secrets_named(const environment& host) const;

  /// Digests every file that was read. File names, layout and secrets do not
  /// count, but the order of a mapping's keys does.
  std::uint64_t digest() const;

private:
  bool is_thawed_ = false;
  std::map<std::string, node_ptr> files_;
  std::map<std::string, std::string> real_paths_;
};

} // namespace troupe::core::config
