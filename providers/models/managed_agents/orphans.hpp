#pragma once

// Finds and deletes a run's sessions from outside the run. Both functions
// block.

#include <set>
#include <stop_token>

#include "messages/values/result.hpp"
#include "providers/io/environment.hpp"

namespace troupe::core::anthropic {

result<void> remove_sessions(const std::string& label, const environment& host);

/// The labels of an owner's sessions. The set is empty if there is no key to
/// ask with.
result<std::set<std::string>> labels_of(const std::string& owner,
                                        const environment& host,
                                        const std::stop_token& stop);

} // namespace troupe::core::anthropic
