#include "actors/spending.hpp"

#include <fmt/format.h>

namespace troupe {
namespace {

constexpr std::uint64_t bytes_in_a_token = 4;
constexpr std::uint64_t tokens_of_a_schema = 60;
constexpr std::uint64_t tokens_of_a_usual_reply = 1000;

std::uint64_t tokens_in(std::string_view text,
                        const std::vector<tool_call>& calls = {}) {
  auto bytes = text.size();
  for (const auto& call : calls)
    bytes += call.name.size() + call.arguments.size();
  return bytes / bytes_in_a_token + 1;
}

std::uint64_t tokens_in(const model_request& request) {
  std::uint64_t tokens = 0;
  for (const auto& message : request.messages)
    tokens += tokens_in(text_of(message.text), message.calls);
  for (const auto* offered : request.tools)
    tokens += tokens_in(offered->description) + tokens_of_a_schema;
  return tokens;
}

} // namespace

std::uint64_t expected_cost(const ask_model& asked) {
  if (!asked.budget->limit)
    return 0;
  return tokens_in(*asked.request) +
         asked.max_tokens.value_or(tokens_of_a_usual_reply);
}

void charge(const ask_model& asked, const model_reply& reply) {
  auto& budget = *asked.budget;
  if (!budget.limit)
    return;
  // Bounded, so that a server's nonsense cannot wrap the count round.
  const auto bounded = [](std::uint64_t count) {
    return std::min<std::uint64_t>(count, 1ULL << 40U);
  };
  auto cost = bounded(reply.usage.input) + bounded(reply.usage.output);
  if (cost == 0) {
    cost = tokens_in(*asked.request) + tokens_in(reply.text, reply.calls);
    if (!budget.estimated.exchange(true))
      asked.events->publish(
          {asked.path, events::warning{"the model reports no usage, so the "
                                       "token budget counts an estimate"}});
  }
  budget.spent += cost;
}

std::optional<error> exhaustion(const token_budget& budget) {
  const auto spent = budget.spent.load();
  if (!budget.limit || spent < *budget.limit)
    return std::nullopt;
  return error{fault::fatal,
               fmt::format("the token budget is spent: {} used, and "
                           "--max-tokens-total is {}",
                           spent, *budget.limit)};
}

} // namespace troupe
