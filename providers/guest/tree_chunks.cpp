#include "providers/guest/tree_chunks.hpp"

#include <algorithm>
#include <climits>

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "providers/guest/folder.hpp"

namespace troupe::core::guest {
namespace {

constexpr std::uint64_t nanoseconds = 1'000'000'000;

std::uint64_t since_epoch(const timespec& time) {
  return static_cast<std::uint64_t>(time.tv_sec) * nanoseconds +
         static_cast<std::uint64_t>(time.tv_nsec);
}

/// Opens the folder that holds a path. Neighbouring paths share a folder, so
/// the last one stays open.
class parent_finder {
public:
  parent_finder(int root, bool creates) : root_(root), creates_(creates) {}

  /// Returns -1, with `errno` set, on failure.
  int of(const std::string& path) {
    if (!is_plain_path(path)) {
      errno = EINVAL;
      return -1;
    }
    const auto start = path.rfind('/') + 1;
    name = path.substr(start);
    if (open_ && path.compare(0, start, path_) == 0)
      return open_.get();
    path_ = path.substr(0, start);
    open_ = open_folder(root_, ".");
    for (std::size_t at = 0; open_ && at < start; at = path.find('/', at) + 1) {
      const auto next = path.substr(at, path.find('/', at) - at);
      auto inner = open_folder(open_.get(), next);
      if (!inner && creates_ && ::mkdirat(open_.get(), next.c_str(), 0777) == 0)
        inner = open_folder(open_.get(), next);
      open_ = std::move(inner);
    }
    return open_.get();
  }

  std::string name; ///< The last part of the path that was asked for.

private:
  int root_;
  bool creates_;
  std::string path_;
  descriptor open_;
};

struct scanner {
  result<void> add(int parent, const std::string& name,
                   const std::string& path) {
    struct stat facts {};
    if (::fstatat(parent, name.c_str(), &facts, AT_SYMLINK_NOFOLLOW) != 0)
      return errno == ENOENT && !found.empty() ? result<void>{} : fail_on(path);
    tree_entry entry{.path = path, .mode = facts.st_mode & 0777U};
    descriptor inside;
    if (S_ISREG(facts.st_mode)) {
      entry.size = static_cast<std::uint64_t>(facts.st_size);
      entry.modified = since_epoch(facts.st_mtim);
      entry.touched = since_epoch(facts.st_ctim) + facts.st_ino % 1'000'000;
    } else if (S_ISLNK(facts.st_mode)) {
      std::array<char, PATH_MAX> target{};
      std::ignore =
          ::readlinkat(parent, name.c_str(), target.data(), target.size() - 1);
      entry.is = entry_kind::link;
      entry.target = target.data();
    } else if (S_ISDIR(facts.st_mode)) {
      inside = open_folder(parent, name);
      entry.is = inside || errno == ENOENT ? entry_kind::folder
                                           : entry_kind::unreadable;
    } else {
      return {};
    }
    if ((bytes += path.size() + entry.target.size() + 40) >
            2 * largest_payload ||
        path.size() > PATH_MAX)
      return fail("there are too many files, or too deep a folder, to list");
    found.push_back(std::move(entry));
    return inside && descends ? add_all(inside, path + "/") : result<void>{};
  }

  result<void> add_all(const descriptor& folder, const std::string& prefix) {
    auto entries = entries_of(folder);
    std::sort(entries.begin(), entries.end());
    for (const auto& [name, is_folder] : entries)
      if (!wanted || wanted(prefix + name, is_folder))
        if (auto added = add(folder.get(), name, prefix + name); !added)
          return added;
    return {};
  }

  const entry_filter& wanted;
  bool descends = true;
  std::vector<tree_entry> found{};
  std::size_t bytes = 0;
};

bool set_mode_and_time(const descriptor& file, const tree_entry& as) {
  const timespec modified{static_cast<time_t>(as.modified / nanoseconds),
                          static_cast<long>(as.modified % nanoseconds)};
  const std::array times{modified, modified};
  return ::fchmod(file.get(), as.mode & 0777U) == 0 &&
         ::futimens(file.get(), times.data()) == 0;
}

bool write_file_chunk(int parent, const char* name, const chunk& next) {
  // The file is always made anew, so that nothing is written through a hard
  // link.
  const int flags = O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC |
                    (next.offset == 0 ? O_CREAT | O_EXCL : O_APPEND);
  descriptor file{::openat(parent, name, flags, 0600)};
  if (!file && errno == EEXIST && ::unlinkat(parent, name, 0) == 0)
    file = descriptor{::openat(parent, name, flags, 0600)};
  if (!file || !write_all(file.get(), next.data))
    return false;
  return next.offset + next.length < next.of.size ||
         set_mode_and_time(file, next.of);
}

bool write_chunk(int parent, const std::string& name, const chunk& next) {
  switch (next.of.is) {
  case entry_kind::file:
    return write_file_chunk(parent, name.c_str(), next);
  case entry_kind::link:
    ::unlinkat(parent, name.c_str(), 0);
    return ::symlinkat(next.of.target.c_str(), parent, name.c_str()) == 0;
  case entry_kind::folder:
    ::unlinkat(parent, name.c_str(), 0); // A file or a link may be in the way.
    // The folder's owner must be able to fill it, and to delete it later.
    return (::mkdirat(parent, name.c_str(), 0700) == 0 || errno == EEXIST) &&
           [&](const descriptor& folder) {
             return folder &&
                    ::fchmod(folder.get(), (next.of.mode & 0777U) | 0700U) == 0;
           }(open_folder(parent, name));
  case entry_kind::deleted:
    remove_tree(parent, name);
    return true;
  case entry_kind::unreadable:
  case entry_kind::moved:
    break;
  }
  errno = EINVAL;
  return false;
}

} // namespace

bool is_plain_path(std::string_view path) {
  for (std::size_t at = 0, end = 0; at <= path.size(); at = end + 1) {
    end = std::min(path.find('/', at), path.size());
    if (const auto name = path.substr(at, end - at);
        name.empty() || name == "." || name == "..")
      return false;
  }
  return std::count(path.begin(), path.end(), '\0') == 0;
}

result<std::vector<tree_entry>> scan_tree(int root, const std::string& path,
                                          const entry_filter& wanted) {
  scanner all{wanted};
  parent_finder parent{root, false};
  const int folder = path.empty() ? root : parent.of(path);
  if (folder < 0)
    return fail_on(path);
  return (path.empty() ? all.add_all(open_folder(root, "."), "")
                       : all.add(folder, parent.name, path))
      .map([&] { return std::move(all.found); });
}

std::vector<tree_entry> look_up(int root,
                                const std::vector<std::string>& paths) {
  const entry_filter any;
  scanner all{any, false};
  parent_finder parent{root, false};
  for (const auto& path : paths)
    if (const int folder = parent.of(path); folder >= 0)
      std::ignore = all.add(folder, parent.name, path);
  return std::move(all.found);
}

struct cloner::ends {
  parent_finder from;
  parent_finder to;
};

cloner::cloner(int from, int to, sharing how)
    : ends_(new ends{{from, false}, {to, true}}), how_(how) {}

cloner::~cloner() = default;

result<void> cloner::clone(const tree_entry& entry) {
  const auto& path = entry.path;
  const int target = ends_->to.of(path);
  const char* name = ends_->to.name.c_str();
  if (target < 0 || entry.is != entry_kind::file)
    return target >= 0 && write_chunk(target, name, {entry}) ? result<void>{}
                                                             : fail_on(path);
  const int source = ends_->from.of(path);
  if (source >= 0 && how_ == sharing::hard_link &&
      ::linkat(source, name, target, name, 0) == 0)
    return {};
  const descriptor original{
      source < 0 ? -1
                 : ::openat(source, name,
                            O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
  if (!original)
    return errno == ENOENT ? result<void>{} : fail_on(path);
  const descriptor copy{
      ::openat(target, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
  if (!copy)
    return fail_on(path);
  copies_bytes_ =
      copies_bytes_ || ::ioctl(copy.get(), FICLONE, original.get()) != 0;
  for (auto left = copies_bytes_ ? entry.size : 0; left > 0;) {
    const auto sent = ::sendfile(copy.get(), original.get(), nullptr, left);
    if (sent < 0)
      return fail_on(path);
    left = sent == 0 ? 0 : left - static_cast<std::uint64_t>(sent);
  }
  return set_mode_and_time(copy, entry) ? result<void>{} : fail_on(path);
}

void read_chunks(int root, std::vector<chunk>& chunks) {
  parent_finder parent{root, false};
  for (auto& next : chunks) {
    if (next.length == 0)
      continue;
    const int folder = parent.of(next.of.path);
    const descriptor file{
        folder < 0 ? -1
                   : ::openat(folder, parent.name.c_str(),
                              O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
    next.data.resize(next.length);
    const auto size = file ? ::pread(file.get(), next.data.data(), next.length,
                                     static_cast<off_t>(next.offset))
                           : -1;
    if (size < 0)
      next.failure = errno == ENOENT ? std::string{vanished}
                                     : fail_on(next.of.path).value().message;
    next.data.resize(size < 0 ? 0 : static_cast<std::size_t>(size));
  }
}

result<void> write_chunks(int root, const std::vector<chunk>& chunks) {
  parent_finder parent{root, true};
  parent_finder source{root, false};
  const auto write = [&](int folder, const chunk& next) {
    if (next.of.is != entry_kind::moved)
      return write_chunk(folder, parent.name, next);
    const int from = source.of(next.of.target);
    return from >= 0 && ::renameat(from, source.name.c_str(), folder,
                                   parent.name.c_str()) == 0;
  };
  for (const auto& next : chunks)
    if (const int folder = parent.of(next.of.path);
        folder < 0 || !write(folder, next))
      return fail_on(next.of.path);
  return {};
}

} // namespace troupe::core::guest
