#include "providers/guest/path_calls.hpp"

#include <climits>

#include <sys/sendfile.h>

#include "providers/guest/folder.hpp"

namespace troupe::core::guest {
namespace {

/// A report, or an `errno`.
using attempt = tl::expected<path_report, int>;

tl::unexpected<int> refused(int number = errno) {
  return tl::unexpected{number};
}

/// Without O_NONBLOCK, a named pipe would hang the guest.
descriptor open_path(const std::string& path, int flags, mode_t mode = 0) {
  return descriptor{
      ::open(path.c_str(), flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, mode)};
}

/// Gives the folder with its last slash, or empty text.
std::string folder_above(const std::string& path) {
  return path.substr(0, path.rfind('/') + 1);
}

path_facts facts_from(const struct stat& facts, std::string name = {},
                      bool is_link = false) {
  return {std::move(name),
          facts.st_mode,
          is_link,
          static_cast<std::uint64_t>(facts.st_size),
          static_cast<std::uint64_t>(facts.st_mtim.tv_sec) * 1'000'000'000 +
              static_cast<std::uint64_t>(facts.st_mtim.tv_nsec),
          facts.st_ino};
}

std::optional<path_facts> describe(int folder, const std::string& name) {
  struct stat own {};
  struct stat target {};
  if (::fstatat(folder, name.c_str(), &own, AT_SYMLINK_NOFOLLOW) != 0)
    return std::nullopt;
  const bool is_link = S_ISLNK(own.st_mode);
  const bool leads_on =
      is_link && ::fstatat(folder, name.c_str(), &target, 0) == 0;
  return facts_from(leads_on ? target : own, name, is_link);
}

attempt list_folder(const std::string& path) {
  const auto folder = open_path(path, O_RDONLY | O_DIRECTORY);
  if (!folder)
    return refused();
  path_report made;
  for (const auto& entry : entries_of(folder))
    if (auto facts = describe(folder.get(), entry.first))
      made.entries.push_back(std::move(*facts));
  std::ranges::sort(made.entries, {}, &path_facts::name);
  return made;
}

/// The size is only a hint, since a file in /proc has none.
attempt read_piece(const std::string& path, std::uint64_t offset) {
  const auto file = open_path(path, O_RDONLY);
  struct stat facts {};
  if (!file || ::fstat(file.get(), &facts) != 0)
    return refused();
  if (S_ISDIR(facts.st_mode))
    return refused(EISDIR);
  path_report made{.entries = {facts_from(facts)}};
  std::array<char, 64 * 1024> buffer;
  while (made.data.size() < largest_piece) {
    const auto size =
        ::pread(file.get(), buffer.data(),
                std::min(buffer.size(), largest_piece - made.data.size()),
                static_cast<off_t>(offset + made.data.size()));
    if (size < 0)
      return refused();
    made.data.append(buffer.data(), static_cast<std::size_t>(size));
    if (size == 0 || offset + made.data.size() == made.entries.front().size)
      break;
  }
  return made;
}

attempt make_path(const std::string& path) {
  struct stat facts {};
  if (::mkdir(path.c_str(), 0777) == 0)
    return {};
  if (const auto above =
          folder_above(path.substr(0, path.find_last_not_of('/')));
      errno == ENOENT && !above.empty())
    if (auto made = make_path(above); !made || ::mkdir(path.c_str(), 0777) == 0)
      return made;
  const int number = errno;
  if (::stat(path.c_str(), &facts) == 0 && S_ISDIR(facts.st_mode))
    return {};
  return refused(number);
}

/// Follows the links at the end of a path, even to a file that is yet to be.
std::string behind_links(std::string path) {
  std::array<char, PATH_MAX> target;
  for (int links = 0; links < 40; ++links) {
    const auto size = ::readlink(path.c_str(), target.data(), target.size());
    if (size <= 0)
      break;
    path = (target[0] == '/' ? "" : folder_above(path)) +
           std::string{target.data(), static_cast<std::size_t>(size)};
  }
  return path;
}

std::string draft_for(const std::string& target, const use_path& call) {
  return folder_above(target) + name_of_draft(call);
}

/// A rename would part a file from its other names, or from its owner, and
/// cannot replace a mount. Such a file is overwritten from the draft.
bool put_in_place(const descriptor& draft, const std::string& name,
                  const std::string& target, const descriptor& old,
                  mode_t mode) {
  struct stat facts {};
  const bool may_rename =
      ::stat(target.c_str(), &facts) != 0 ||
      ((facts.st_nlink == 1 || !old) &&
       ::fchown(draft.get(), facts.st_uid, facts.st_gid) == 0 &&
       ::fchmod(draft.get(), facts.st_mode & 07777U) == 0);
  if (may_rename && (mode == 0 || ::fchmod(draft.get(), mode) == 0) &&
      ::rename(name.c_str(), target.c_str()) == 0)
    return true;
  if (!old || ::ftruncate(old.get(), 0) != 0)
    return false;
  off_t offset = 0;
  for (ssize_t sent = 1; sent != 0;)
    if ((sent = ::sendfile(old.get(), draft.get(), &offset, INT_MAX / 2)) < 0)
      return false;
  return ::unlink(name.c_str()) == 0;
}

attempt write_piece(const std::string& path, const use_path& call) {
  const bool is_first = call.offset == 0;
  const auto old = open_path(path, O_WRONLY);
  if (path.ends_with('/') || (!old && errno != ENOENT && errno != ETXTBSY))
    return refused(path.ends_with('/') ? EISDIR : errno);
  const auto target = behind_links(path);
  if (const auto folder = folder_above(target);
      !old && is_first && !folder.empty())
    if (auto made = make_path(folder); !made)
      return made;
  struct stat facts {};
  const bool is_special =
      old && ::fstat(old.get(), &facts) == 0 && !S_ISREG(facts.st_mode);
  const auto name = draft_for(target, call);
  const auto draft = is_special
                         ? descriptor{}
                         : open_path(name,
                                     O_RDWR | O_APPEND | O_NOFOLLOW |
                                         (is_first ? O_CREAT | O_EXCL : 0),
                                     old ? 0600 : 0666);
  if (draft) {
    if (write_all(draft.get(), call.data) &&
        (!call.is_last || put_in_place(draft, name, target, old,
                                       static_cast<mode_t>(call.mode & 0777U))))
      return {};
    const int number = errno;
    ::unlink(name.c_str());
    return refused(number);
  }
  // A device, or a file whose folder takes no draft, is written where it is. A
  // later piece does so only if the earlier ones did.
  if (!old || (!is_special && (is_first ? errno == ENOSPC || errno == EDQUOT
                                        : static_cast<std::uint64_t>(
                                              facts.st_size) != call.offset)))
    return refused();
  if (!is_special) {
    std::ignore = is_first && ::ftruncate(old.get(), 0) == 0;
    ::lseek(old.get(), static_cast<off_t>(call.offset), SEEK_SET);
  }
  return write_all(old.get(), call.data) ? attempt{} : refused();
}

bool holds_the_workspace(const struct stat& folder) {
  struct stat above {};
  for (std::string path = ".";
       ::stat(path.c_str(), &above) == 0 && path.size() < PATH_MAX / 8;
       path += "/..")
    if (above.st_dev == folder.st_dev && above.st_ino == folder.st_ino)
      return true;
  return false;
}

attempt remove_path(std::string path) {
  // With a last slash, a link to a folder would be followed.
  path.erase(std::max<std::size_t>(path.find_last_not_of('/') + 1, 1));
  struct stat facts {};
  if (::lstat(path.c_str(), &facts) != 0)
    return refused();
  if (!S_ISDIR(facts.st_mode))
    return ::unlink(path.c_str()) == 0 ? attempt{} : refused();
  if (holds_the_workspace(facts))
    return refused(EINVAL);
  if (::rmdir(path.c_str()) == 0)
    return {};
  if (errno != ENOTEMPTY || path.ends_with("/.."))
    return refused();
  remove_tree(AT_FDCWD, path);
  return ::rmdir(path.c_str()) == 0 || errno == ENOENT ? attempt{} : refused();
}

attempt act(const std::string& path, const use_path& call) {
  if (path.empty() || path.find('\0') != std::string::npos)
    return refused(EINVAL);
  switch (call.does) {
  case use_path::action::read:
    return read_piece(path, call.offset);
  case use_path::action::write:
    return write_piece(path, call);
  case use_path::action::drop_draft:
    ::unlink(draft_for(behind_links(path), call).c_str());
    return {};
  case use_path::action::describe:
    if (auto facts = describe(AT_FDCWD, path))
      return path_report{.entries = {std::move(*facts)}};
    return refused();
  case use_path::action::list:
    return list_folder(path);
  case use_path::action::make_folder:
    return make_path(path);
  case use_path::action::remove:
    return remove_path(path);
  }
  return refused(EINVAL);
}

} // namespace

sandbox_reply perform_on(const std::string& path, const use_path& call) {
  auto done = act(path, call);
  if (done)
    return std::move(*done);
  return fail_as(done.error(),
                 call.path.substr(0, PATH_MAX) + ": " + reason(done.error()));
}

} // namespace troupe::core::guest
