#pragma once

// The guest's file calls. Each runs to its end before the guest reads the next,
// which is what makes them atomic and ordered.

#include "messages/values/sandbox_calls.hpp"
#include "providers/guest/workspace.hpp"

namespace troupe::core::guest {

sandbox_reply perform(const workspace& files, const read_file& call);
sandbox_reply perform(const workspace& files, const write_file& call);
sandbox_reply perform(const workspace& files, const replace_text& call);
sandbox_reply perform(const workspace& files, const list_files& call);
sandbox_reply perform(const workspace& files, const find_files& call);
sandbox_reply perform(const workspace& files, const list_tree& call);
sandbox_reply perform(const workspace& files, fetch_chunks& call);
sandbox_reply perform(const workspace& files, const store_chunks& call);
sandbox_reply perform(const workspace& files, const host_call& call);

} // namespace troupe::core::guest
