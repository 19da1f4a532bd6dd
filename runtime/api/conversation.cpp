#include "runtime/api/conversation.hpp"

namespace troupe {

conversation::conversation() : parts_(std::make_shared<parts>()) {}

std::vector<message> conversation::of(const std::string& agent) const {
  const std::lock_guard held{parts_->mutex};
  std::vector<message> all;
  if (const auto found = parts_->said.find(agent); found != parts_->said.end())
    for (const auto& text : found->second)
      all.push_back(
          {all.size() % 2 == 0 ? "user" : "assistant", core::text_of(text)});
  return all;
}

std::function<void(const core::history&)>
go_on_with(const conversation& earlier, core::run_plan& plan) {
  struct member {
    const core::agent* who;
    std::string name;
    std::size_t exchanges_before;
  };
  const auto& shared = core::private_access::parts(earlier);
  const std::lock_guard held{shared->mutex};
  std::vector<member> cast;
  auto& history = plan.options.history;
  for (const auto& planned : plan.agents) {
    const auto* who = planned.first;
    if (!who->remembers)
      continue;
    const auto& said = shared->said[who->id];
    cast.push_back({who, who->id, said.size() / 2});
    for (std::size_t at = 0; at < said.size(); at += 2)
      history = history.with({who, said[at], said[at + 1]});
  }
  return [shared, cast](const core::history& after) {
    const std::lock_guard adding{shared->mutex};
    for (const auto& [who, name, exchanges_before] : cast) {
      const auto all = after.of(who);
      auto& said = shared->said[name];
      for (auto at = exchanges_before; at < all.size(); ++at)
        said.insert(said.end(), {all[at].prompt, all[at].reply});
    }
  };
}

} // namespace troupe
