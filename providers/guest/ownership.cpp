#include "providers/guest/ownership.hpp"

#include "providers/guest/overlay.hpp"
#include "providers/guest/workspace.hpp"

namespace troupe::core::guest {

result<std::optional<account>> take_workspace(const guest_options& options) {
  if (options.needs_redirects && !workspace_renames_folders())
    return fail("its overlay cannot rename folders");
  if (options.settles_its_layer)
    mark_layer_unsettled();
  if (options.user.empty())
    return {};
  auto who = find_account(options.user);
  if (!who)
    return fail(who.error());
  // A number that the image does not know has no home of its own.
  ::setenv("HOME", (who->name.empty() ? options.scratch : who->home).c_str(),
           1);
  if (!who->name.empty())
    for (const char* variable : {"USER", "LOGNAME"})
      ::setenv(variable, who->name.c_str(), 1);
  // A pod whose user is a number has been started as that user.
  if (::geteuid() != 0 || (who->user == 0 && who->group == 0))
    return {};
  struct stat owner {};
  owner.st_uid = who->user;
  owner.st_gid = who->group;
  give_workspace_to(owner);
  make_folders(options.scratch);
  std::ignore = ::chown(options.scratch.c_str(), who->user, who->group);
  return std::move(*who);
}

void return_workspace(const guest_options& options) {
  // The host's user wrote the guest's program, which is mounted read-only.
  struct stat owner {};
  if (::stat("/proc/self/exe", &owner) != 0)
    return;
  if (options.settles_its_layer)
    return settle_layer(owner);
  // Under a rootless engine the host's user is root here, but a command may
  // have used other users.
  const bool is_rootless =
      contents_of("/proc/self/uid_map").find("4294967295") == std::string::npos;
  if (!options.is_an_overlay &&
      (is_rootless || owner.st_uid != 0 || !options.user.empty()))
    give_workspace_to(owner);
}

} // namespace troupe::core::guest
