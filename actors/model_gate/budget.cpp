#include "actors/model_gate/budget.hpp"

#include <fmt/format.h>

namespace troupe::core {
namespace {

constexpr std::uint64_t bytes_in_a_token = 4;
constexpr std::uint64_t tokens_of_a_schema = 60;
constexpr std::uint64_t tokens_of_a_usual_reply = 1000;

std::uint64_t tokens_in(std::size_t bytes,
                        const std::vector<tool_call>& calls = {}) {
  for (const auto& call : calls)
    bytes += call.name.size() + call.arguments.size();
  return bytes / bytes_in_a_token + 1;
}

std::uint64_t tokens_in(const model_request& request) {
  std::uint64_t tokens = 0;
  for (const auto& message : request.messages)
    tokens += tokens_in(text_size(message.content), message.calls);
  for (const auto* offered : request.tools)
    tokens += tokens_in(offered->description.size()) + tokens_of_a_schema;
  return tokens;
}

} // namespace

std::uint64_t expected_cost(const ask_model& asked) {
  if (!asked.budget->limit)
    return 0;
  return tokens_in(*asked.request) +
         asked.max_tokens.value_or(tokens_of_a_usual_reply);
}

void charge(token_budget& budget, const token_usage& usage) {
  // Each count is capped, so that a server's nonsense cannot overflow the sum.
  for (const auto count : {usage.input, usage.output, usage.estimated})
    budget.spent += std::min<std::uint64_t>(count, 1ULL << 40U);
}

void charge(const ask_model& asked, model_reply& reply) {
  auto& budget = *asked.budget;
  if (auto& usage = reply.usage;
      budget.limit && usage.input == 0 && usage.output == 0) {
    usage.estimated =
        tokens_in(*asked.request) + tokens_in(reply.text.size(), reply.calls);
    if (!budget.estimated.exchange(true))
      asked.events->publish(
          {asked.path, events::warning{"the model reports no usage, so the "
                                       "token budget counts an estimate"}});
  }
  charge(budget, reply.usage);
}

std::optional<error> exhaustion_error(const token_budget& budget) {
  const auto spent = budget.spent.load();
  if (!budget.limit || spent < *budget.limit)
    return std::nullopt;
  return error{fault::fatal,
               fmt::format("the token budget is spent: {} used, and "
                           "--max-tokens-total is {}",
                           spent, *budget.limit)};
}

} // namespace troupe::core
