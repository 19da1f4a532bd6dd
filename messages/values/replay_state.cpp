#include "messages/values/replay_state.hpp"

#include <fmt/format.h>

namespace troupe::core {

shared_value replay_state::lookup(const std::string& path,
                                  std::string_view name) const {
  const auto step = checkpoints.find(path);
  if (step == checkpoints.end())
    return nullptr;
  const auto found = step->second.find(name);
  return found == step->second.end() ? nullptr : found->second;
}

std::string checkpoint_names::reply(std::size_t turn) {
  return fmt::format("reply-{}", turn);
}

std::string checkpoint_names::refusal(std::size_t turn) {
  return fmt::format("refusal-{}", turn);
}

std::string checkpoint_names::call(std::size_t turn, std::size_t index) {
  return fmt::format("call-{}-{}", turn, index + 1);
}

bool checkpoint_names::is_recorded(std::string_view name) {
  return name == prompt || name == workspace || name.starts_with(builtins) ||
         name.starts_with("refusal-");
}

const shared_value& interrupted_call() {
  static const auto marker = share(nullptr);
  return marker;
}

value as_checkpoint(const model_reply& reply) {
  auto calls = value::array();
  for (const auto& call : reply.calls)
    calls.push_back(
        {{"id", call.id}, {"name", call.name}, {"arguments", call.arguments}});
  auto checkpoint = value::object();
  checkpoint.get_ref<value::object_t&>().reserve(4);
  checkpoint["text"] = reply.text;
  checkpoint["calls"] = std::move(calls);
  if (reply.hit_token_limit)
    checkpoint["cut_short"] = true;
  if (reply.provider_state)
    checkpoint["carried"] = *reply.provider_state;
  return checkpoint;
}

model_reply reply_in(const value& checkpoint) {
  model_reply reply{.text = std::string{text_field(checkpoint, "text")},
                    .hit_token_limit = field(checkpoint, "cut_short") == true};
  for (const auto& call : field(checkpoint, "calls"))
    reply.calls.push_back({std::string{text_field(call, "id")},
                           std::string{text_field(call, "name")},
                           std::string{text_field(call, "arguments")}});
  if (const auto& provider_state = field(checkpoint, "carried");
      !provider_state.is_null())
    reply.provider_state = share(provider_state);
  return reply;
}

} // namespace troupe::core
