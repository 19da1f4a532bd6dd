#include "actors/model_gate/budget.hpp"

#include <fmt/format.h>

#include "messages/interfaces/token_estimate.hpp"

namespace troupe::core {
namespace {

constexpr std::uint64_t tokens_of_a_usual_reply = 1000;

/// A sum of prices that should equal a limit may fall short by rounding.
constexpr double rounding_allowance = 1 - 1e-9;

bool has_a_limit(const token_budget& budget) {
  return budget.limit || budget.cost_limit;
}

void put_a_price_on(token_usage& usage, const model& asked) {
  if (usage.cost || usage.input + usage.output == 0)
    return;
  if (const auto price = asked.price())
    usage.cost = price->cost_of(usage);
}

void estimate_usage(const ask_model& asked, model_reply& reply) {
  auto& budget = *asked.budget;
  const auto price = asked.model->price();
  if (!has_a_limit(budget) && !price)
    return;
  const token_usage guess{tokens_in(*asked.request),
                          tokens_in(reply.text.size(), reply.calls)};
  // Tokens with no cost make the run's cost unknown, which beats one too low.
  reply.usage.estimated = guess.input + guess.output;
  if (budget.cost_limit && price && !reply.usage.cost)
    reply.usage.cost = price->cost_of(guess);
  if (has_a_limit(budget) && !budget.estimated.exchange(true))
    asked.events->publish(
        {asked.path,
         events::warning{fmt::format("the model reports no usage, so the {} "
                                     "budget counts an estimate",
                                     budget.limit ? "token" : "cost")}});
}

} // namespace

spending expected_cost(const ask_model& asked) {
  if (!has_a_limit(*asked.budget))
    return {};
  const token_usage guess{tokens_in(*asked.request),
                          asked.max_tokens.value_or(tokens_of_a_usual_reply)};
  return {guess.input + guess.output,
          asked.model->price().value_or(model_price{}).cost_of(guess)};
}

bool can_afford(const token_budget& budget, spending more) {
  return (!budget.limit || budget.spent + more.tokens <= *budget.limit) &&
         (!budget.cost_limit ||
          budget.cost + more.dollars <= *budget.cost_limit);
}

void charge(token_budget& budget, const token_usage& usage) {
  // Each count is capped, so that a server's nonsense cannot overflow the sum.
  for (const auto count : {usage.input, usage.output, usage.estimated})
    budget.spent += std::min<std::uint64_t>(count, 1ULL << 40U);
  if (usage.cost > 0)
    budget.cost += usage.cost.value_or(0);
}

void charge(const ask_model& asked, model_reply& reply) {
  if (reply.usage.input == 0 && reply.usage.output == 0)
    estimate_usage(asked, reply);
  put_a_price_on(reply.usage, *asked.model);
  charge(*asked.budget, reply.usage);
}

void charge(const ask_model& asked, model_failure& failure) {
  put_a_price_on(failure.usage, *asked.model);
  charge(*asked.budget, failure.usage);
}

std::optional<error> exhaustion_error(const token_budget& budget) {
  if (const auto spent = budget.spent.load();
      budget.limit && spent >= *budget.limit)
    return error{fault::fatal,
                 fmt::format("the token budget is spent: {} used, and "
                             "--max-tokens-total is {}",
                             spent, *budget.limit)};
  if (const auto cost = budget.cost.load();
      budget.cost_limit && cost >= *budget.cost_limit * rounding_allowance)
    return error{fault::fatal,
                 fmt::format("the cost budget is spent: ${:.6g} used, and "
                             "--max-cost is {}",
                             cost, *budget.cost_limit)};
  return std::nullopt;
}

} // namespace troupe::core
