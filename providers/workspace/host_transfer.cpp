#include "providers/workspace/host_transfer.hpp"

#include "providers/workspace/staged_copy.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "providers/guest/folder_listing.hpp"
#include "providers/guest/prefix_mapping.hpp"

namespace troupe::core {
namespace {

sandbox_answer as_listing(const manifest& entries, const std::string& root,
                          std::uint64_t max_bytes) {
  std::vector<std::pair<std::string, bool>> names;
  for (const auto& entry : entries)
    if (entry.is != entry_kind::folder || entry.path != root)
      names.emplace_back(entry.path, entry.is == entry_kind::folder);
  return guest::listing_of(std::move(names), max_bytes);
}

template <class Call, class Copy>
sandbox_reply copy_and_list(const Call& call, tree& source, Copy copy) {
  const auto path = from_root(call.path);
  if (!path)
    return fail(path.error());
  return source.list(*path).and_then([&](const manifest& entries) {
    return copy(entries).map(
        [&] { return as_listing(entries, *path, call.max_bytes); });
  });
}

} // namespace

result<std::string> from_root(std::string_view written) {
  auto path = std::filesystem::path{guest::without_prefix(written)}
                  .lexically_normal()
                  .string();
  if (path.ends_with('/') && path.size() > 1)
    path.pop_back();
  if (path.empty() || path == ".")
    return "";
  if (!guest::is_plain_path(path))
    return fail(fmt::format(
        "{} must be a relative path that stays inside its folder", written));
  return path;
}

sandbox_reply transfer(const list_host_folder& call,
                       const std::filesystem::path& project) {
  return from_root(call.path).and_then([&](const std::string& path) {
    const auto depth = [](const std::string& name) {
      return std::count(name.begin(), name.end(), '/');
    };
    const auto listed_depth = path.empty() ? 0 : depth(path) + 1;
    folder_tree host{project, [&](const std::string& name, bool) {
                       return depth(name) <= listed_depth;
                     }};
    return host.list(path).map([&](const manifest& entries) {
      return as_listing(entries, path, call.max_bytes);
    });
  });
}

sandbox_reply transfer(const copy_from_host& call,
                       const std::filesystem::path& project, tree& sandbox,
                       const std::atomic<bool>& stop) {
  folder_tree host{project};
  return copy_and_list(call, host, [&](const manifest& entries) {
    return copy_entries(entries, host, sandbox, stop, stop_point::end_of_file);
  });
}

sandbox_reply transfer(const copy_to_host& call, tree& sandbox,
                       const std::filesystem::path& artifacts,
                       const std::filesystem::path& owner,
                       const std::atomic<bool>& stop) {
  folder_tree host{artifacts};
  return copy_and_list(call, sandbox, [&](const manifest& entries) {
    return copy_staged(
        entries, host, owner, after_failure::whole_files,
        [&](tree& drafts) { return copy_out(entries, sandbox, drafts, stop); });
  });
}

} // namespace troupe::core
