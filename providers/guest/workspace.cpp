#include "providers/guest/workspace.hpp"

#include <climits>

#include <sys/stat.h>

#include "providers/guest/prefix_mapping.hpp"

namespace troupe::core::guest {
namespace {

/// Pushes the names of `path` so that the first name is on top.
void push_names(std::vector<std::string>& stack, std::string_view path) {
  while (!path.empty()) {
    const auto slash = path.rfind('/');
    const auto name = path.substr(slash + 1);
    if (!name.empty() && name != ".")
      stack.emplace_back(name);
    path = path.substr(0, slash == std::string_view::npos ? 0 : slash);
  }
}

} // namespace

workspace::workspace() : root_(::open(".", O_PATH | O_CLOEXEC)) {
  std::array<char, PATH_MAX> buffer{};
  if (::getcwd(buffer.data(), buffer.size()) != nullptr)
    real_path_ = buffer.data();
  plain_path_ = needs_no_quoting(real_path_)
                    ? real_path_
                    : "/proc/" + std::to_string(::getpid()) + "/cwd";
}

workspace::workspace(const std::string& folder, std::string_view prefix)
    : root_(open_folder(AT_FDCWD, folder)), real_path_(folder),
      plain_path_(folder), prefix_(prefix) {}

std::string workspace::name_of(const std::string& path) const {
  return prefix_ == workspace_prefix ? path : std::string{prefix_} + "/" + path;
}

void workspace::restore() {
  ::mkdir(real_path_.c_str(), 0755);
  if (::chdir(real_path_.c_str()) == 0)
    root_ = descriptor{::open(".", O_PATH | O_CLOEXEC)};
}

result<std::string_view> workspace::relative(std::string_view path) const {
  if (path.find('\0') != std::string_view::npos)
    return fail("a path cannot hold a NUL byte");
  if (!path.starts_with('/'))
    return path;
  for (const auto root :
       {std::string_view{real_path_}, std::string_view{plain_path_}, prefix_})
    if (is_at_or_beneath(path, root))
      return path.substr(root.size());
  return outside(path);
}

result<entry> workspace::resolve(std::string_view path, parents missing) const {
  std::vector<std::string> ahead;
  std::vector<std::pair<descriptor, std::string>> trail;
  const auto here = [&] {
    return trail.empty() ? root() : trail.back().first.get();
  };
  const auto follow = [&](std::string_view target) {
    const auto inside = relative(target);
    if (inside && target.starts_with('/'))
      trail.clear();
    return inside.map([&](auto names) { push_names(ahead, names); });
  };
  if (auto started = follow(path); !started)
    return fail(started.error());

  std::string last = ".";
  std::array<char, PATH_MAX> target;
  for (int links = 0; !ahead.empty();) {
    auto name = std::move(ahead.back());
    ahead.pop_back();
    if (name == "..") {
      if (trail.empty())
        return outside(path);
      trail.pop_back();
      continue;
    }
    if (!ahead.empty()) {
      constexpr int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
      descriptor next{::openat(here(), name.c_str(), flags)};
      if (!next && errno == ENOENT && missing == parents::create &&
          (::mkdirat(here(), name.c_str(), 0777) == 0 || errno == EEXIST))
        next = descriptor{::openat(here(), name.c_str(), flags)};
      if (next) {
        trail.emplace_back(std::move(next), std::move(name));
        continue;
      }
    }
    const int why_not_a_folder = errno;
    const auto size =
        ::readlinkat(here(), name.c_str(), target.data(), target.size());
    if (size < 0 && ahead.empty()) {
      last = std::move(name);
    } else if (size < 0 || ++links > 40) {
      errno = size < 0 ? why_not_a_folder : ELOOP;
      return fail_on(path);
    } else if (!follow({target.data(), static_cast<std::size_t>(size)})) {
      return outside(path);
    }
  }

  entry found{.folder = here(), .name = std::move(last)};
  for (const auto& folder : trail)
    found.path.append(folder.second).append("/");
  found.path += found.name;
  if (!trail.empty())
    found.held = std::move(trail.back().first);
  return found;
}

result<descriptor> workspace::open_folder_at(std::string_view path) const {
  return resolve(path, parents::must_exist)
      .and_then([&](const entry& target) -> result<descriptor> {
        if (auto folder = open_folder(target.folder, target.name))
          return folder;
        return fail_on(path);
      });
}

void set_owner(const descriptor& folder, const struct stat& owner,
               bool touches_all, int depth) {
  for (const auto& [name, is_folder] : entries_of(folder)) {
    if (struct stat now{};
        touches_all ||
        ::fstatat(folder.get(), name.c_str(), &now, AT_SYMLINK_NOFOLLOW) != 0 ||
        now.st_uid != owner.st_uid || now.st_gid != owner.st_gid)
      std::ignore = ::fchownat(folder.get(), name.c_str(), owner.st_uid,
                               owner.st_gid, AT_SYMLINK_NOFOLLOW);
    if (is_folder && depth < 1000)
      set_owner(open_folder(folder.get(), name), owner, touches_all, depth + 1);
  }
}

void give_workspace_to(const struct stat& owner) {
  std::ignore = ::chown(".", owner.st_uid, owner.st_gid);
  set_owner(open_folder(AT_FDCWD, "."), owner);
}

} // namespace troupe::core::guest
