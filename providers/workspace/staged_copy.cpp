#include "providers/workspace/staged_copy.hpp"

#include <set>
#include <span>

#include <fmt/format.h>

#include "messages/values/digest.hpp"
#include "providers/workspace/branch_folders.hpp"

namespace troupe::core {
namespace {

/// Writes files and links as drafts, and holds everything else back. A draft is
/// in the nearest folder that exists, since a rename cannot cross a mount.
class staging_tree final : public tree {
public:
  staging_tree(const manifest& entries, tree& target, std::string hidden_name)
      : target_(target), hidden_name_(std::move(hidden_name)) {
    std::vector<std::string> paths;
    std::set<std::string> deleted;
    for (const auto& entry : entries)
      if (entry.is == entry_kind::deleted)
        deleted.insert(entry.path);
      else
        paths.push_back(entry.path);
    const auto above = folders_above(paths);
    for (const auto& found : target.look_up(above).value_or(manifest{}))
      if (found.is == entry_kind::folder && (found.mode & 0200U) != 0 &&
          std::ranges::binary_search(above, found.path) &&
          !deleted.contains(found.path) &&
          anchors_.contains(folder_of(found.path)))
        anchors_.insert(found.path + '/');
    clear_drafts(unsent_);
  }

  result<manifest> list(const std::string&) override { return {}; }
  result<void> read(std::vector<chunk>&) override { return {}; }

  result<void> write(const std::vector<chunk>& chunks) override {
    auto drafts = std::exchange(unsent_, {});
    const auto held_before = held_.size();
    for (const auto& next : chunks) {
      const auto& path = next.of.path;
      if (next.of.is != entry_kind::file && next.of.is != entry_kind::link) {
        held_.push_back(next);
        continue;
      }
      // A chunk that could not be read leaves a gap.
      is_whole_ = next.offset == 0 ||
                  (is_whole_ && next.offset == written_ && path == writing_);
      writing_ = path;
      written_ = next.offset + next.length;
      if (!is_whole_)
        continue;
      const auto& draft = drafts.emplace_back(next).of.path = draft_of(path);
      if (written_ >= next.of.size)
        held_.push_back(
            {{.path = path, .is = entry_kind::moved, .target = draft}});
    }
    return target_.write(drafts).map_error([&](error why) {
      held_.resize(held_before);
      if (const auto at = why.message.find(hidden_name_);
          at != std::string::npos)
        why.message.erase(at, hidden_name_.size() + 1);
      return why;
    });
  }

  result<void> commit() {
    constexpr std::size_t batch = 4096;
    clear_drafts(held_);
    for (std::span rest{held_}; !rest.empty();) {
      const auto next = rest.first(std::min(batch, rest.size()));
      if (auto moved = target_.write({next.begin(), next.end()}); !moved)
        return moved;
      rest = rest.subspan(next.size());
    }
    return {};
  }

  void discard() {
    held_.clear();
    std::ignore = commit();
  }

private:
  /// Gives the folder with its last slash, or empty text for the root.
  static std::string folder_of(std::string_view path) {
    return std::string{path.substr(0, path.rfind('/') + 1)};
  }

  std::string draft_of(const std::string& path) const {
    auto anchor = folder_of(path);
    while (!anchors_.contains(anchor))
      anchor = folder_of(std::string_view{anchor}.substr(0, anchor.size() - 1));
    return fmt::format("{}{}/{}", anchor, hidden_name_,
                       path.substr(anchor.size()));
  }

  void clear_drafts(std::vector<chunk>& into) const {
    for (const auto& anchor : anchors_)
      into.push_back({{anchor + hidden_name_, entry_kind::deleted}});
  }

  tree& target_;
  std::string hidden_name_;
  std::set<std::string> anchors_{""};
  std::vector<chunk> unsent_;
  std::vector<chunk> held_;
  std::string writing_;
  std::uint64_t written_ = 0;
  bool is_whole_ = false;
};

} // namespace

result<void> copy_staged(const manifest& entries, tree& to,
                         const std::filesystem::path& owner,
                         after_failure keeps,
                         const std::function<result<void>(tree&)>& copy) {
  if (entries.empty())
    return {};
  staging_tree drafts{
      entries, to,
      fmt::format(".troupe-{:016x}", stable_digest(owner.native()))};
  auto copied = copy(drafts);
  const bool commits = copied || keeps == after_failure::whole_files;
  auto placed = commits ? drafts.commit() : copied;
  if (!placed)
    drafts.discard();
  return copied ? placed : copied;
}

} // namespace troupe::core
