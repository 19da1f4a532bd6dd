#include "providers/workspace/tracked_files.hpp"

#include "providers/workspace/ignore_rules.hpp"
#include "providers/workspace/libgit2.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

/// What git would track of a folder, by the repository that it lies in, if any.
class tracked_files {
public:
  explicit tracked_files(const fs::path& folder) : rules_(folder) {
    auto top = folder;
    while (top.has_relative_path() &&
           ::access((top / ".git").c_str(), F_OK) != 0)
      top = top.parent_path();
    if (top != folder) {
      // A repository that ignores the whole folder has nothing to say about it.
      const auto inner = folder.lexically_relative(top).string();
      if (!top.has_relative_path() || ignore_rules{top}.cover(inner, true))
        return;
      prefix_ = inner + "/";
      rules_ = ignore_rules{top};
    }
    git_index* opened = nullptr;
    git_index_open(&opened, (top / ".git/index").c_str());
    index_.reset(opened);
  }

  bool include(const std::string& inside, bool is_folder) {
    const auto path = prefix_ + inside;
    const bool ignored = entered_ignored_ ? rules_.cover(path, is_folder)
                                          : rules_.name(path, is_folder);
    if (!ignored || !index_)
      return !ignored;
    // An ignored file is still tracked after `git add --force`.
    const bool added =
        (is_folder ? git_index_find_prefix(nullptr, index_.get(),
                                           (path + "/").c_str())
                   : git_index_find(nullptr, index_.get(), path.c_str())) == 0;
    entered_ignored_ = entered_ignored_ || (added && is_folder);
    return added;
  }

private:
  libgit2_scope library_;
  ignore_rules rules_;
  std::string prefix_;
  owned<git_index> index_{nullptr, git_index_free};
  bool entered_ignored_ = false;
};

} // namespace

bool in_a_git_folder(const std::string& path) {
  return ("/" + path + "/").find("/.git/") != std::string::npos;
}

guest::entry_filter honouring_gitignore(const fs::path& root) {
  return [rules = std::make_shared<tracked_files>(root)](
             const std::string& path, bool is_folder) {
    // A `.git` that is a file points at a folder of the host.
    if (in_a_git_folder(path))
      return path.starts_with(".git/") || (path == ".git" && is_folder);
    return rules->include(path, is_folder);
  };
}

} // namespace troupe::core
