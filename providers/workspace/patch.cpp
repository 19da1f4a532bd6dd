#include "providers/workspace/patch.hpp"

#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "messages/text/text.hpp"
#include "providers/guest/folder.hpp"
#include "providers/io/host_files.hpp"
#include "providers/state/runs.hpp"
#include "providers/workspace/branch_folders.hpp"
#include "providers/workspace/ignore_rules.hpp"
#include "providers/workspace/libgit2.hpp"
#include "providers/workspace/tracked_files.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

tl::unexpected<error> git_failure() {
  const auto* last = git_error_last();
  return fail(last != nullptr ? last->message : "libgit2 failed");
}

/// An empty repository in a temporary folder, for the calls that need one.
class scratch_repository {
public:
  scratch_repository() {
    std::error_code missing;
    const auto named = fs::temp_directory_path(missing);
    folder_ = ((missing ? "/tmp" : named) / "troupe-git-XXXXXX").string();
    if (::mkdtemp(folder_.data()) != nullptr)
      git_repository_init(&repository_, folder_.c_str(), 1);
  }

  ~scratch_repository() {
    git_repository_free(repository_);
    guest::remove_tree(AT_FDCWD, folder_);
  }

  git_repository* get() const { return repository_; }

private:
  libgit2_scope library_;
  std::string folder_;
  git_repository* repository_ = nullptr;
};

/// One side of a patch: the files and links of a folder.
struct side {
  result<void> list(const fs::path& root) {
    files.emplace(root, [](const std::string& path, bool) {
      return !in_a_git_folder(path);
    });
    if (::access(root.c_str(), F_OK) != 0)
      return {};
    return files->list("").map([this](const manifest& all) { add(all); });
  }

  void add(const manifest& all) {
    for (const auto& entry : all)
      if (entry.is != entry_kind::folder && !in_a_git_folder(entry.path))
        entries.emplace(entry.path, entry);
  }

  struct version {
    std::uint32_t mode = 0;
    std::string content;

    bool operator==(const version&) const = default;
  };

  /// The result's mode is 0 if there is no such file.
  result<version> read(const std::string& path) {
    const auto found = entries.find(path);
    if (found == entries.end()) {
      for (auto end = path.find('/'); end != std::string::npos;
           end = path.find('/', end + 1))
        if (const auto above = entries.find(path.substr(0, end));
            above != entries.end() &&
            above->second.is == entry_kind::unreadable)
          return fail(path + " cannot be read");
      return version{};
    }
    const auto& entry = found->second;
    if (entry.is == entry_kind::link)
      return version{GIT_FILEMODE_LINK, entry.target};
    if (entry.is == entry_kind::unreadable)
      return fail(path + " cannot be read");
    if (entry.size > 512U * 1024 * 1024)
      return fail(path + " is over 512 MiB, too large for a patch");
    std::vector<chunk> whole{{entry, 0, entry.size}};
    if (!files->read(whole) || !whole[0].failure.empty())
      return fail(path + " cannot be read");
    return version{(entry.mode & 0100U) != 0 ? GIT_FILEMODE_BLOB_EXECUTABLE
                                             : GIT_FILEMODE_BLOB,
                   std::move(whole[0].data)};
  }

  bool add(git_repository* repository, const std::string& path,
           const version& file) const {
    git_index_entry entry{.mode = file.mode, .path = path.c_str()};
    return file.mode == 0 || (git_blob_create_from_buffer(
                                  &entry.id, repository, file.content.data(),
                                  file.content.size()) == 0 &&
                              git_index_add(index.get(), &entry) == 0);
  }

  std::optional<folder_tree> files;
  std::map<std::string, tree_entry> entries;
  owned<git_index> index{[] {
                           git_index* made = nullptr;
                           git_index_new(&made);
                           return made;
                         }(),
                         git_index_free};
};

int append_line(const git_diff_delta*, const git_diff_hunk*,
                const git_diff_line* line, void* text) {
  auto& so_far = *static_cast<std::string*>(text);
  if (line->origin == ' ' || line->origin == '+' || line->origin == '-')
    so_far += line->origin;
  so_far.append(line->content, line->content_len);
  return 0;
}

result<std::string> as_patch(git_repository* repository, const side& before,
                             const side& after) {
  git_diff_options options{.version = GIT_DIFF_OPTIONS_VERSION,
                           .flags = GIT_DIFF_SHOW_BINARY,
                           .context_lines = 3,
                           .old_prefix = "a",
                           .new_prefix = "b"};
  git_diff* made = nullptr;
  if (git_diff_index_to_index(&made, repository, before.index.get(),
                              after.index.get(), &options) != 0)
    return git_failure();
  const owned<git_diff> difference{made, git_diff_free};
  const auto print = [](const git_diff_delta* change, const git_diff_hunk*,
                        const git_diff_line* line, void* text) {
    // libgit2 says "Binary files differ" of a mere chmod, which git refuses.
    if (line->origin == GIT_DIFF_LINE_BINARY &&
        git_oid_equal(&change->old_file.id, &change->new_file.id) != 0)
      return 0;
    return append_line(change, nullptr, line, text);
  };
  std::string text;
  if (git_diff_print(difference.get(), GIT_DIFF_FORMAT_PATCH, print, &text) !=
      0)
    return git_failure();
  return text;
}

result<patch>
compare_sides(git_repository* repository, side& old, side& extra, side& now,
              const std::function<bool(const std::string&)>& is_ignored) {
  auto every_path = old.entries;
  for (const auto& entry : now.entries)
    if (!every_path.contains(entry.first) && !is_ignored(entry.first))
      every_path.insert(entry);
  patch made;
  for (const auto& [path, entry] : every_path) {
    const auto was = old.read(path);
    const auto is = now.read(path);
    if (!was || !is) {
      const auto present = now.entries.find(path);
      const bool looks_untouched = old.entries.contains(path) &&
                                   present != now.entries.end() &&
                                   present->second.size == entry.size &&
                                   present->second.modified == entry.modified;
      if (!looks_untouched)
        made.left_out.push_back((was ? is.error() : was.error()).message);
    } else if (*was != *is &&
               !(extra.entries.contains(path) &&
                 extra.read(path).value_or(side::version{}) == *is) &&
               !(old.add(repository, path, *was) &&
                 now.add(repository, path, *is))) {
      return git_failure();
    }
  }
  return as_patch(repository, old, now).map([&](std::string text) {
    made.text = std::move(text);
    return std::move(made);
  });
}

} // namespace

result<patch> patch_between(const fs::path& before, const fs::path& given,
                            const fs::path& after) {
  const scratch_repository repository;
  if (repository.get() == nullptr)
    return git_failure();
  side old;
  side extra;
  side now;
  for (const auto& [each, folder] :
       {std::pair{&old, &before}, {&extra, &given}, {&now, &after}})
    if (auto listed = each->list(*folder); !listed)
      return fail(listed.error());
  ignore_rules ignored{after};
  return compare_sides(
      repository.get(), old, extra, now,
      [&](const std::string& path) { return ignored.cover(path, false); });
}

result<patch> patch_of_branch(const fs::path& base, const fs::path& branch) {
  const auto changes = changes_in(branch);
  if (!changes || changes->empty())
    return changes.map([](const manifest&) { return patch{}; });
  const scratch_repository repository;
  if (repository.get() == nullptr)
    return git_failure();
  std::vector<std::string> paths;
  for (const auto& entry : *changes)
    paths.push_back(entry.path);
  side old;
  side extra;
  side now;
  ignore_rules old_rules{base};
  ignore_rules new_rules{branch / "changes"};
  return old.files.emplace(base)
      .look_up(paths)
      .and_then([&](const manifest& replaced) {
        old.add(replaced);
        return now.list(branch / "changes");
      })
      .and_then([&] {
        return compare_sides(repository.get(), old, extra, now,
                             [&](const std::string& path) {
                               return old_rules.cover(path, false) ||
                                      new_rules.cover(path, false);
                             });
      });
}

result<patch> patch_of_item(const fs::path& state, const std::string& run,
                            const std::string& item) {
  std::set<std::string> all;
  std::vector<std::string> fitting;
  std::error_code ignored;
  const auto folder = patches_folder(run_folder(state, run));
  for (const auto& file : fs::directory_iterator{folder, ignored})
    if (file.path().extension() == ".patch")
      all.insert(file.path().stem());
  if (all.contains(item))
    fitting = {item};
  else
    std::ranges::copy_if(
        all, std::back_inserter(fitting),
        [&](const auto& name) { return name.ends_with("-" + item); });
  if (fitting.size() == 1)
    return read_bytes(folder / (fitting.front() + ".patch"), SIZE_MAX)
        .map([](std::string text) { return patch{std::move(text)}; });
  if (all.empty())
    return fail(fmt::format(
        "the run {} kept no item's patch; a step keeps them if it has a "
        "'sandbox', or if its 'merge' is best or none",
        run));
  return fail(
      fitting.empty()
          ? fmt::format("the run has no patch of an item '{}', but of: {}",
                        excerpt(item),
                        excerpt(fmt::to_string(fmt::join(all, ", ")), 400))
          : fmt::format(
                "several steps have an item {}; name one of: {}", item,
                excerpt(fmt::to_string(fmt::join(fitting, ", ")), 400)));
}

result<patch> patch_of_run(const fs::path& state, const std::string& run) {
  const auto folder = state / "runs" / run;
  const auto format = read_bytes(folder / "format", 4096)
                          .value_or(std::string{run_format_version});
  if (format != run_format_version)
    return fail(fmt::format(
        "the run {} is stored in format {}, which needs a newer troupe", run,
        trim(format)));
  std::error_code ignored;
  if (fs::exists(folder / "workspace", ignored))
    return patch_between(folder / "seed", folder / "given",
                         folder / "workspace");
  for (const auto& other : fs::directory_iterator{state / "runs", ignored})
    if (const auto name = other.path().filename().string();
        name.starts_with(run + "-") &&
        fs::exists(other.path() / "workspace", ignored))
      return fail(fmt::format(
          "only an agent's own sandbox changed; see: troupe diff {}", name));
  return patch{};
}

std::string hunks_between(std::string_view before, std::string_view after) {
  const libgit2_scope library;
  const git_diff_options options{.version = GIT_DIFF_OPTIONS_VERSION,
                                 .flags = GIT_DIFF_FORCE_TEXT,
                                 .context_lines = 3};
  const auto on_hunk = [](const git_diff_delta*, const git_diff_hunk* hunk,
                          void* text) {
    static_cast<std::string*>(text)->append(hunk->header, hunk->header_len);
    return 0;
  };
  std::string hunks;
  git_diff_buffers(before.data(), before.size(), "", after.data(), after.size(),
                   "", &options, nullptr, nullptr, on_hunk, append_line,
                   &hunks);
  return hunks;
}

} // namespace troupe::core
