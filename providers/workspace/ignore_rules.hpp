#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "messages/values/result.hpp"
#include "providers/guest/ignore_file.hpp"

namespace troupe::core {

/// What the `.gitignore` files under a folder name. libgit2's own matcher is
/// not used: it drops a negation whose rule is in a parent's file.
class ignore_rules {
public:
  /// Returns the `info/exclude` of the repository at a folder, or an empty
  /// path.
  using exclude_finder =
      std::filesystem::path (*)(const std::filesystem::path&);

  /// With no finder, only the root's own `.git/info/exclude` is read. That
  /// suits a workspace, whose `.git` a sandbox may have pointed anywhere.
  explicit ignore_rules(std::filesystem::path root,
                        exclude_finder finder = nullptr)
      : root_(std::move(root)), find_exclude_(finder) {}

  /// Whether the entry itself is ignored. The caller must not enter an ignored
  /// folder.
  bool name(const std::string& path, bool is_folder);

  /// Whether the entry, or a folder above it, is ignored.
  bool cover(const std::string& path, bool is_folder);

  /// Names the first file of rules that could not be read. The answers above
  /// then lack its rules.
  const std::optional<error>& failure() const { return failure_; }

private:
  const guest::ignore_file& rules_in(const std::string& folder);
  std::string lines_in(const std::filesystem::path& file, bool follows_links);
  void fail_on(const std::filesystem::path& file, std::string_view why);

  std::filesystem::path root_;
  exclude_finder find_exclude_;
  std::optional<error> failure_;
  std::map<std::string, guest::ignore_file> by_folder_;
};

} // namespace troupe::core
