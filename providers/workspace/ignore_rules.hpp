#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "messages/values/result.hpp"
#include "providers/guest/glob.hpp"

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
  struct rule {
    guest::glob pattern;
    bool negated = false;
    bool only_folders = false;
  };

  const std::vector<rule>& rules_in(const std::string& folder);
  std::string lines_in(const std::filesystem::path& file, bool follows_links);
  static std::optional<rule> rule_from(std::string_view line);

  std::filesystem::path root_;
  exclude_finder find_exclude_;
  std::optional<error> failure_;
  std::map<std::string, std::vector<rule>> by_folder_;
};

} // namespace troupe::core
