#pragma once

#include "messages/interfaces/hosted_loops.hpp"
#include "providers/io/http.hpp"

namespace troupe::core::anthropic {

/// Makes the pool of one run's sessions in Managed Agents, which are all under
/// one lease. `program` is as for `stop_command`. Fails, naming the variable to
/// set, if the key is missing.
result<std::shared_ptr<hosted_loops>>
loops_for(io::event_loop& loop, io::http_client& http, const environment& host,
          const std::string& program, const sandbox_spec& spec);

} // namespace troupe::core::anthropic
