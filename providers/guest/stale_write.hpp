#pragma once

#include "messages/values/sandbox_calls.hpp"

namespace troupe::core::guest {

/// Refuses a write to a file that has changed since the writer last read or
/// wrote it. `resolved` is the file's path from the workspace's root, and
/// `changed_since` is asked only about a file that the writer has seen. The
/// guest and the shell adapter share this check.
template <class ChangedSince>
result<void> refuse_stale_write(const write_file& call,
                                const std::string& resolved,
                                ChangedSince changed_since) {
  if (const auto seen = call.seen.of(resolved); seen && changed_since(*seen))
    return fail(call.path +
                " has changed since you last read or wrote it; read it again "
                "before you write");
  return {};
}

} // namespace troupe::core::guest
