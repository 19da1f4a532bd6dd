#pragma once

// Holding a run to its `token_budget`.

#include "messages/protocols/model_gate.hpp"

namespace troupe::core {

/// What a request is expected to cost. It is set aside while the request is in
/// flight, so that a wide fan-out cannot all leave on the last token.
std::uint64_t expected_cost(const ask_model& asked);

/// Counts a reply. If its server reports no usage, it adds an estimate.
void charge(const ask_model& asked, model_reply& reply);
void charge(token_budget& budget, const token_usage& usage);

/// The error that ends the run, if no request may start.
std::optional<error> exhaustion_error(const token_budget& budget);

} // namespace troupe::core
