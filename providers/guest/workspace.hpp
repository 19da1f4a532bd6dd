#pragma once

#include <string>

#include <sys/stat.h>

#include "messages/values/workspace_prefix.hpp"
#include "providers/guest/folder.hpp"

namespace troupe::core::guest {

/// A name in an open folder. The name is not a link, and need not exist.
struct entry {
  int folder = -1;
  std::string name;
  std::string path; ///< The path from the workspace's root.
  descriptor held;  ///< Keeps `folder` open, unless it is the root.
};

enum class parents : std::uint8_t { must_exist, create };

/// The folder that file calls may not leave.
class workspace {
public:
  /// Takes the current directory as the workspace.
  workspace();

  /// Takes another folder, which calls know as `prefix`.
  workspace(const std::string& folder, std::string_view prefix);

  /// Turns a path from the root into the one by which calls know the file.
  std::string name_of(const std::string& path) const;

  /// Follows `path` one name at a time, so that no link or `..` leads out.
  /// `openat2` would refuse every absolute link, those into the workspace too.
  result<entry> resolve(std::string_view path, parents missing) const;

  /// Opens a folder, by a path that `resolve` follows.
  result<descriptor> open_folder_at(std::string_view path) const;

  /// Returns `path` from the workspace's root, or fails if it starts outside.
  result<std::string_view> relative(std::string_view path) const;

  bool is_deleted() const { return core::is_deleted(root_); }

  /// Makes the workspace again after a command has deleted it, which can happen
  /// where it is not a mount.
  void restore();

  /// A path of the workspace that needs no quoting in any shell context.
  const std::string& plain_path() const { return plain_path_; }

  int root() const { return root_.get(); }
  const std::string& real_path() const { return real_path_; }

private:
  descriptor root_;
  std::string real_path_;
  std::string plain_path_;
  std::string_view prefix_ = workspace_prefix;
};

/// Gives everything beneath a folder to `owner`. A change to the same owner
/// marks a file as changed, and copies it up in an overlay, so it is optional.
void set_owner(const descriptor& folder, const struct stat& owner,
               bool touches_all = false, int depth = 0);

/// Gives the current directory, and all in it, to `owner`.
void give_workspace_to(const struct stat& owner);

} // namespace troupe::core::guest
