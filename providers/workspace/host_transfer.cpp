#include "providers/workspace/host_transfer.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "providers/guest/line_window.hpp"
#include "providers/guest/prefix_mapping.hpp"

namespace troupe::core {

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

sandbox_reply reach_the_host(const sandbox_spec& spec, const cross_bridge& call,
                             const std::string& path, tree& sandbox,
                             const std::atomic<bool>& stop) {
  using way = cross_bridge::way;
  const auto depth = [](const std::string& name) {
    return std::count(name.begin(), name.end(), '/');
  };
  const auto listed_depth = path.empty() ? 0 : depth(path) + 1;
  folder_tree host{spec.settings.project, [&](const std::string& name, bool) {
                     return call.to != way::list_host ||
                            depth(name) <= listed_depth;
                   }};
  folder_tree artifacts{spec.artifacts};
  const auto entries = (call.to == way::to_host ? sandbox : host).list(path);
  if (!entries)
    return fail(entries.error());
  const auto copied =
      call.to == way::to_host     ? copy_out(*entries, sandbox, artifacts, stop)
      : call.to == way::from_host ? copy_entries(*entries, host, sandbox, stop)
                                  : result<void>{};
  if (!copied)
    return fail(copied.error());
  std::vector<std::pair<std::string, bool>> names;
  for (const auto& entry : *entries)
    if (entry.is != entry_kind::folder || entry.path != path)
      names.emplace_back(entry.path, entry.is == entry_kind::folder);
  return guest::listing_of(std::move(names), call.max_bytes);
}

} // namespace troupe::core
