#include "providers/guest/account.hpp"

#include <charconv>
#include <climits>
#include <cstdio>
#include <memory>

#include <grp.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <unistd.h>

namespace troupe::core::guest {
namespace {

std::optional<unsigned> as_id(const std::string& written) {
  unsigned id = 0;
  const auto* end = written.data() + written.size();
  const auto read = std::from_chars(written.data(), end, id);
  return read.ec == std::errc{} && read.ptr == end && id <= INT32_MAX
             ? std::optional{id}
             : std::nullopt;
}

/// A static program has no name service, so it reads the image's own files.
template <class Entry, class Visit>
void for_each_entry(const char* path, Entry* (*next)(FILE*), Visit visit) {
  if (FILE* file = std::fopen(path, "re")) {
    while (const Entry* entry = next(file))
      visit(*entry);
    std::fclose(file);
  }
}

} // namespace

result<account> find_account(const std::string& written) {
  const auto colon = written.find(':');
  const auto user = written.substr(0, colon);
  const auto user_id = as_id(user);
  account found{.user = user_id.value_or(0)};
  for_each_entry("/etc/passwd", ::fgetpwent, [&](const passwd& entry) {
    if (found.name.empty() &&
        (user_id ? entry.pw_uid == *user_id : entry.pw_name == user))
      found = {entry.pw_uid, entry.pw_gid, {}, entry.pw_name, entry.pw_dir};
  });
  if (found.name.empty() && !user_id)
    return fail("the image has no user named '" + user + "'");

  const auto named = colon == written.npos ? "" : written.substr(colon + 1);
  auto group_id = as_id(named);
  for_each_entry("/etc/group", ::fgetgrent, [&](const group& entry) {
    if (!group_id && entry.gr_name == named)
      group_id = entry.gr_gid;
    for (char** member = entry.gr_mem; named.empty() && *member != nullptr;
         ++member)
      if (*member == found.name)
        found.groups.push_back(entry.gr_gid);
  });
  if (!named.empty() && !group_id)
    return fail("the image has no group named '" + named + "'");
  found.group = group_id.value_or(found.group);
  return found;
}

void use_files_as(const account& who) {
  ::setgroups(who.groups.size(), who.groups.data());
  ::setfsgid(who.group);
  ::setfsuid(who.user);
}

files_as_root::files_as_root(const std::optional<account>& otherwise)
    : otherwise_(otherwise) {
  if (otherwise_)
    ::setfsuid(0);
}

files_as_root::~files_as_root() {
  if (otherwise_)
    ::setfsuid(otherwise_->user);
}

acting_user::acting_user(const std::string& written,
                         const std::optional<account>& usual) {
  if (written.empty())
    return;
  const auto who = find_account(written);
  if (!who) {
    found_ = fail_as(ESRCH, who.error().message);
    return;
  }
  if (!usual && who->user == ::geteuid() &&
      (who->group == ::getegid() || written.find(':') == written.npos))
    return;
  account own{::geteuid(), ::getegid(), std::vector<gid_t>(NGROUPS_MAX)};
  own.groups.resize(static_cast<std::size_t>(
      std::max(::getgroups(NGROUPS_MAX, own.groups.data()), 0)));
  before_ = usual.value_or(std::move(own));
  use_files_as(*who);
  // Neither call reports a refusal, but each returns the id in force.
  if (static_cast<uid_t>(::setfsuid(who->user)) == who->user &&
      static_cast<gid_t>(::setfsgid(who->group)) == who->group)
    found_ = *who;
  else
    found_ =
        fail_as(ENOTSUP, "this sandbox cannot act as the user '" + written +
                             "': that takes root, as a container has");
}

acting_user::~acting_user() {
  if (before_)
    use_files_as(*before_);
}

} // namespace troupe::core::guest
