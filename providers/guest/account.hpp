#pragma once

// The users that `sandbox.user` and direct calls name.

#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

#include "messages/values/result.hpp"

namespace troupe::core::guest {

struct account {
  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> groups;
  std::string name; ///< Empty if the image does not list the user.
  std::string home = "/";
};

/// Looks up `USER` or `USER:GROUP`, each a name or a number, as Docker does.
result<account> find_account(const std::string& written);

/// Makes the guest use files as this account, while it stays root for all else.
/// So file calls have the rights of commands, and their files the same owner.
void use_files_as(const account& who);

/// Gives the guest root's rights over files again, for as long as it exists.
class files_as_root {
public:
  explicit files_as_root(const std::optional<account>& otherwise);
  files_as_root(const files_as_root&) = delete;
  files_as_root& operator=(const files_as_root&) = delete;
  ~files_as_root();

private:
  const std::optional<account>& otherwise_;
};

/// Has the guest use files as the user of one direct call, while this exists.
class acting_user {
public:
  /// `usual` is the sandbox's own user. With no `written` name, nothing
  /// changes.
  acting_user(const std::string& written, const std::optional<account>& usual);
  acting_user(const acting_user&) = delete;
  acting_user& operator=(const acting_user&) = delete;
  ~acting_user();

  /// The account to switch to, or nothing if the guest has it already.
  const result<std::optional<account>>& found() const { return found_; }

private:
  result<std::optional<account>> found_;
  std::optional<account> before_;
};

} // namespace troupe::core::guest
