// The guest's calls that list folders or copy whole trees.

#include <sys/stat.h>

#include "providers/guest/file_calls.hpp"
#include "providers/guest/folder_listing.hpp"
#include "providers/guest/glob.hpp"
#include "providers/guest/tree_chunks.hpp"

namespace troupe::core::guest {
namespace {

bool leads_to_a_file(const workspace& files, const tree_entry& entry) {
  if (entry.is != entry_kind::link)
    return entry.is == entry_kind::file;
  const auto target = files.resolve(entry.path, parents::must_exist);
  struct stat facts {};
  return target &&
         ::fstatat(target->folder, target->name.c_str(), &facts,
                   AT_SYMLINK_NOFOLLOW) == 0 &&
         S_ISREG(facts.st_mode);
}

} // namespace

sandbox_reply perform(const workspace& files, const list_files& call) {
  const auto folder = files.open_folder_at(call.path);
  if (!folder)
    return fail(folder.error());
  return listing_of(entries_of(*folder), call.max_bytes);
}

sandbox_reply perform(const workspace& files, const find_files& call) {
  const auto inside = files.relative(call.pattern);
  if (!inside || ("/" + call.pattern).find("/../") != std::string::npos)
    return outside(call.pattern);
  const glob pattern{*inside};
  auto entries =
      scan_tree(files.root(), "", [&](const std::string& path, bool is_folder) {
        return is_folder ? pattern.reaches_into(path) : pattern.matches(path);
      });
  if (!entries)
    return fail(entries.error());
  listing found;
  for (auto& entry : *entries)
    if (leads_to_a_file(files, entry))
      found.names.push_back(std::move(entry.path));
  std::sort(found.names.begin(), found.names.end());
  return found;
}

sandbox_reply perform(const workspace& files, const list_tree& call) {
  if (!call.only.empty())
    return tree_listing{look_up(files.root(), call.only)};
  return scan_tree(files.root(), call.path)
      .map([](auto entries) -> sandbox_answer {
        return tree_listing{std::move(entries)};
      });
}

sandbox_reply perform(const workspace& files, fetch_chunks& call) {
  read_chunks(files.root(), call.chunks);
  return chunks_read{std::move(call.chunks)};
}

sandbox_reply perform(const workspace& files, const store_chunks& call) {
  return write_chunks(files.root(), call.chunks).map([]() -> sandbox_answer {
    return listing{};
  });
}

sandbox_reply perform(const workspace&, const host_call&) {
  return fail("this sandbox has no project folder");
}

} // namespace troupe::core::guest
