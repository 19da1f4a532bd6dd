#include "flows/waste.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "messages/interfaces/token_estimate.hpp"

namespace troupe::core {
namespace {

// A smaller job may well want what it is shown, and costs little either way.
constexpr std::size_t fewest_wasteful_items = 10;
constexpr double fewest_wasted_tokens = 10'000;

/// Each message is wrapped in a few tokens that name its speaker.
constexpr std::uint64_t tokens_round_an_exchange = 8;

std::string roughly(double tokens) {
  return tokens >= 1e9   ? fmt::format("{:.1f} billion", tokens / 1e9)
         : tokens >= 1e6 ? fmt::format("{:.1f} million", tokens / 1e6)
                         : fmt::format("{:.0f},000", tokens / 1e3);
}

/// Whether the first model of a branch is shown the previous output, although
/// its author did not ask for that.
bool is_shown_previous_unasked(const step& branch) {
  if (const auto* list = std::get_if<steps::sequence>(&branch.kind))
    return !list->steps.empty() &&
           is_shown_previous_unasked(*list->steps.front());
  const auto* asked = std::get_if<steps::ask>(&branch.kind);
  return asked != nullptr && !asked->context && asked->action &&
         !asked->action->reads("previous_output");
}

std::optional<std::string> joined_output_waste(const step_output& previous,
                                               std::size_t readers) {
  if (!previous.list || !previous.text || previous.withheld ||
      readers < fewest_wasteful_items)
    return std::nullopt;
  const auto tokens =
      static_cast<double>(tokens_in(text_of(previous.text).size()) * readers);
  if (tokens < fewest_wasted_tokens)
    return std::nullopt;
  return fmt::format(
      "each of these {} branches is sent the whole joined output of the "
      "fan-out before: about {} tokens in all. Add 'context: []' to the step "
      "that asks if it does not need that, or loop over those outputs",
      readers, roughly(tokens));
}

} // namespace

std::optional<std::string>
history_waste(const history& before, const history& after, std::size_t items) {
  if (items < fewest_wasteful_items)
    return std::nullopt;
  const auto added = after.since(before);
  // Each agent's exchanges are sent again with each of its later requests.
  std::map<const agent*, std::pair<double, double>> requests_and_tokens;
  for (const auto& each : added)
    if (const auto* who = static_cast<const agent*>(each.agent);
        !who->wants_history) {
      auto& [requests, tokens] = requests_and_tokens[who];
      requests += 1;
      tokens += static_cast<double>(
          tokens_in(text_size(each.prompt) + text_of(each.reply).size()) +
          tokens_round_an_exchange);
    }
  const auto count = static_cast<double>(items);
  double total = 0;
  for (const auto& [who, used] : requests_and_tokens)
    total += used.first * used.second * count * (count - 1) / 2;
  if (total < fewest_wasted_tokens)
    return std::nullopt;
  return fmt::format(
      "this loop sends its agent's whole history again with each of its {} "
      "items: about {} tokens in all. If the items are independent, add "
      "'history: false' to the agent or the step, or 'parallel: true' to the "
      "loop",
      items, roughly(total));
}

std::optional<std::string>
context_waste(const step& body, const step_context& given, std::size_t items) {
  return joined_output_waste(given.previous,
                             is_shown_previous_unasked(body) ? items : 0);
}

std::optional<std::string> context_waste(const steps::parallel& whole,
                                         const step_context& given) {
  if (!given.previous.list)
    return std::nullopt;
  const auto readers =
      std::ranges::count_if(whole.branches, [](const step_ptr& branch) {
        return is_shown_previous_unasked(*branch);
      });
  return joined_output_waste(given.previous, static_cast<std::size_t>(readers));
}

} // namespace troupe::core
