#pragma once

#include <filesystem>
#include <map>

#include "providers/guest/glob.hpp"

namespace troupe::core {

/// What the `.gitignore` files under a folder name. libgit2's own matcher is
/// not used: it drops a negation whose rule is in a parent's file.
class ignore_rules {
public:
  explicit ignore_rules(std::filesystem::path root) : root_(std::move(root)) {}

  /// Whether the entry itself is ignored. The caller must not enter an ignored
  /// folder.
  bool name(const std::string& path, bool is_folder);

  /// Whether the entry, or a folder above it, is ignored.
  bool cover(const std::string& path, bool is_folder);

private:
  struct rule {
    guest::glob pattern;
    bool negated = false;
    bool only_folders = false;
  };

  const std::vector<rule>& rules_in(const std::string& folder);

  std::filesystem::path root_;
  std::map<std::string, std::vector<rule>> by_folder_;
};

} // namespace troupe::core
