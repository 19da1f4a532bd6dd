#include "providers/guest/overlay.hpp"

#include <sys/xattr.h>

#include "providers/guest/workspace.hpp"

namespace troupe::core::guest {
namespace {

/// The kernel lists `redirect_dir` only where it differs from the default.
bool has_redirects(std::string_view line_of_mounts) {
  if (line_of_mounts.find(" overlay ") == std::string_view::npos)
    return false;
  if (line_of_mounts.find("redirect_dir=") != std::string_view::npos)
    return line_of_mounts.find(with_redirects) != std::string_view::npos;
  return contents_of("/sys/module/overlay/parameters/redirect_dir") == "Y\n";
}

/// The last line of the table of mounts that holds `words`.
std::string mount_with(std::string_view words) {
  const auto all = contents_of("/proc/self/mounts");
  const auto at = all.rfind(words);
  if (at == std::string::npos)
    return {};
  const auto start = all.rfind('\n', at) + 1;
  return all.substr(start, all.find('\n', at) - start);
}

descriptor open_layer_part(const char* name) {
  return open_folder(AT_FDCWD, std::string{layer_in_container} + "/" + name);
}

/// An overlay shows a folder that is still the base's under the base's inode.
bool is_inherited(const descriptor& merged, const descriptor& base) {
  struct stat seen {};
  struct stat original {};
  return ::fstat(merged.get(), &seen) == 0 &&
         ::fstat(base.get(), &original) == 0 && seen.st_ino == original.st_ino;
}

void settle(const descriptor& merged, const descriptor& upper,
            const descriptor& base, const struct stat& owner) {
  for (const auto& [name, is_folder] : entries_of(upper)) {
    std::ignore = ::fchownat(upper.get(), name.c_str(), owner.st_uid,
                             owner.st_gid, AT_SYMLINK_NOFOLLOW);
    if (!is_folder)
      continue;
    const auto seen = open_folder(merged.get(), name);
    const auto own = open_folder(upper.get(), name);
    if (const auto original = open_folder(base.get(), name);
        is_inherited(seen, original)) {
      settle(seen, own, original, owner);
    } else {
      // Changing a file's owner through the overlay copies the file up.
      set_owner(seen, owner, /*touches_all=*/true);
      ::fsetxattr(own.get(), opaque_for_anyone, "y", 1, 0);
    }
  }
}

} // namespace

bool last_overlay_renames_folders() {
  return has_redirects(mount_with(" overlay "));
}

bool workspace_renames_folders() {
  std::string escaped;
  for (const workspace here; const char next : here.real_path())
    escaped += next == ' ' ? "\\040" : std::string{next};
  return has_redirects(mount_with(" " + escaped + " "));
}

void mark_layer_unsettled() {
  const descriptor mark{::openat(open_layer_part("work").get(), unsettled_mark,
                                 O_WRONLY | O_CREAT | O_CLOEXEC, 0644)};
}

void settle_layer(const struct stat& owner) {
  settle(open_folder(AT_FDCWD, "."), open_layer_part("upper"),
         open_layer_part("base"), owner);
  const auto work = open_layer_part("work");
  set_owner(work, owner);
  ::unlinkat(work.get(), unsettled_mark, 0);
}

} // namespace troupe::core::guest
