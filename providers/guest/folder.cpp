#include "providers/guest/folder.hpp"

#include <climits>

#include <dirent.h>
#include <sys/stat.h>

namespace troupe::core::guest {

tl::unexpected<error> fail_on(std::string_view path) {
  const int number = errno;
  return fail_as(number,
                 std::string{path.substr(0, PATH_MAX)} + ": " + reason(number));
}

descriptor open_folder(int parent, const std::string& name) {
  return descriptor{::openat(parent, name.c_str(),
                             O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
}

std::vector<std::pair<std::string, bool>> entries_of(const descriptor& folder) {
  std::vector<std::pair<std::string, bool>> entries;
  DIR* stream = ::fdopendir(open_folder(folder.get(), ".").release());
  if (stream == nullptr)
    return entries;
  while (const auto* next = ::readdir(stream)) {
    const std::string name = next->d_name;
    if (name != "." && name != "..")
      entries.emplace_back(name, next->d_type == DT_DIR ||
                                     (next->d_type == DT_UNKNOWN &&
                                      open_folder(folder.get(), name)));
  }
  ::closedir(stream);
  return entries;
}

void make_folders(const std::string& path) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    ::mkdir(path.substr(0, end).c_str(), 0755);
  }
}

void remove_tree(int parent, const std::string& name) {
  if (::unlinkat(parent, name.c_str(), 0) == 0 || errno == ENOENT)
    return;
  ::fchmodat(parent, name.c_str(), 0700, AT_SYMLINK_NOFOLLOW);
  const auto folder = open_folder(parent, name);
  for (const auto& entry : entries_of(folder))
    remove_tree(folder.get(), entry.first);
  ::unlinkat(parent, name.c_str(), AT_REMOVEDIR);
}

} // namespace troupe::core::guest
