#pragma once

// The accounting that prices replies, and holds a run to its `token_budget`.

#include "messages/protocols/model_gate.hpp"

namespace troupe::core {

/// An amount in both of a budget's units.
struct spending {
  std::uint64_t tokens = 0;
  double dollars = 0;

  spending operator+(spending more) const {
    return {tokens + more.tokens, dollars + more.dollars};
  }
  spending operator-(spending less) const {
    return {tokens - less.tokens, dollars - less.dollars};
  }
};

/// Estimates a request's cost. The gate reserves that much while the request is
/// in flight, so that the requests of a wide fan-out cannot all start on the
/// last token.
spending expected_cost(const ask_model& asked);

/// Whether so much more would leave the budget within its limits.
bool can_afford(const token_budget& budget, spending more);

/// Prices the outcome of an attempt, and charges it to the budget. If the
/// server reported no usage for a reply, an estimate is charged and added to
/// the reply.
void charge(const ask_model& asked, model_reply& reply);
void charge(const ask_model& asked, model_failure& failure);
void charge(token_budget& budget, const token_usage& usage);

/// Returns the error that ends the run, if the budget is spent.
std::optional<error> exhaustion_error(const token_budget& budget);

} // namespace troupe::core
