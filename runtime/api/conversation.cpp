#include "runtime/api/conversation.hpp"

namespace troupe {

conversation::conversation() : parts_(std::make_shared<parts>()) {}

std::vector<message> conversation::of(const std::string& agent) const {
  const std::lock_guard held{parts_->mutex};
  std::vector<message> all;
  if (const auto found = parts_->messages.find(agent);
      found != parts_->messages.end())
    for (const auto& text : found->second)
      all.push_back(
          {all.size() % 2 == 0 ? "user" : "assistant", core::text_of(text)});
  return all;
}

void continued_conversation::load_into(core::run_plan& plan) {
  const std::lock_guard held{shared_->mutex};
  auto& history = plan.options.history;
  for (const auto& planned : plan.agents) {
    const auto* agent = planned.first;
    if (!agent->remembers)
      continue;
    const auto& messages = shared_->messages[agent->id];
    participants_.push_back({agent, agent->id, messages.size() / 2});
    for (std::size_t at = 0; at < messages.size(); at += 2)
      history = history.with({agent, messages[at], messages[at + 1]});
  }
}

void continued_conversation::append(const core::history& after) const {
  const std::lock_guard held{shared_->mutex};
  for (const auto& [agent, name, exchanges_before] : participants_) {
    const auto all = after.of(agent);
    auto& messages = shared_->messages[name];
    for (auto at = exchanges_before; at < all.size(); ++at)
      messages.insert(
          messages.end(),
          {core::share(core::joined_text(all[at].prompt)), all[at].reply});
  }
}

} // namespace troupe
