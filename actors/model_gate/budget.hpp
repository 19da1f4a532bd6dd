#pragma once

// The accounting that holds a run to its `token_budget`.

#include "messages/protocols/model_gate.hpp"

namespace troupe::core {

/// Estimates a request's cost in tokens. The gate reserves that many while the
/// request is in flight, so that the requests of a wide fan-out cannot all
/// start on the last token.
std::uint64_t expected_cost(const ask_model& asked);

/// Charges a reply to the budget. If the server reported no usage, an estimate
/// is charged and added to the reply.
void charge(const ask_model& asked, model_reply& reply);
void charge(token_budget& budget, const token_usage& usage);

/// Returns the error that ends the run, if the budget is spent.
std::optional<error> exhaustion_error(const token_budget& budget);

} // namespace troupe::core
