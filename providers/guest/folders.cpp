// The file calls that look at folders.

#include <algorithm>
#include <span>

#include <fnmatch.h>
#include <sys/stat.h>

#include "providers/guest/files.hpp"

namespace troupe::guest {
namespace {

class file_finder {
public:
  explicit file_finder(const workspace& files) : files_(files) {}

  /// Links to folders are not entered, so the walk ends and stays inside.
  void walk(const descriptor& folder, const std::string& path,
            std::span<const std::string> pattern) {
    if (pattern.empty() || !folder || too_many())
      return;
    const bool any_depth = pattern.front() == "**";
    if (any_depth)
      walk(folder, path, pattern.subspan(1));
    for (const auto& [name, is_folder] : entries_of(folder)) {
      if (::fnmatch(pattern.front().c_str(), name.c_str(), FNM_PERIOD) != 0)
        continue;
      if (is_folder)
        walk(open_folder(folder.get(), name), path + name + "/",
             pattern.subspan(any_depth ? 0 : 1));
      else if (pattern.size() == 1 && is_file(path + name))
        bytes_ += found.emplace_back(path + name).size() + 2;
    }
  }

  bool too_many() const { return bytes_ > largest_payload; }

  std::vector<std::string> found;

private:
  bool is_file(const std::string& path) const {
    const auto place = files_.resolve(path, parents::must_exist);
    struct stat facts {};
    return place &&
           ::fstatat(place->folder, place->name.c_str(), &facts,
                     AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISREG(facts.st_mode);
  }

  const workspace& files_;
  std::size_t bytes_ = 0;
};

} // namespace

sandbox_reply perform(const workspace& files, const list_files& call) {
  const auto place = files.resolve(call.path, parents::must_exist);
  if (!place)
    return fail(place.error());
  const auto folder = open_folder(place->folder, place->name);
  if (!folder)
    return fail_on(call.path);
  auto entries = entries_of(folder);
  std::sort(entries.begin(), entries.end());
  listing found;
  std::size_t bytes = 0;
  for (const auto& [name, is_folder] : entries) {
    bytes += name.size() + 2;
    if (bytes > call.max_bytes)
      ++found.left_out;
    else
      found.names.push_back(is_folder ? name + "/" : name);
  }
  return found;
}

sandbox_reply perform(const workspace& files, const find_files& call) {
  const auto inside = files.relative(call.pattern);
  if (!inside)
    return fail(inside.error());
  std::vector<std::string> pattern;
  for (auto rest = *inside; !rest.empty();) {
    const auto name = rest.substr(0, rest.find('/'));
    rest.remove_prefix(std::min(name.size() + 1, rest.size()));
    if (name == "..")
      return fail("a pattern cannot hold '..'");
    const bool repeats =
        name == "**" && !pattern.empty() && pattern.back() == name;
    if (!name.empty() && name != "." && !repeats)
      pattern.emplace_back(name);
  }
  file_finder finder{files};
  finder.walk(open_folder(files.root(), "."), "", pattern);
  if (finder.too_many())
    return fail("too many files match " + call.pattern);
  auto& names = finder.found;
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return listing{std::move(names)};
}

} // namespace troupe::guest
