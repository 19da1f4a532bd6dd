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

bool checkpoint_names::is_reply(std::string_view name) {
  return name.starts_with("reply-");
}

bool checkpoint_names::is_recorded(std::string_view name) {
  return name == prompt || name == workspace || name.starts_with(builtins) ||
         name.starts_with("refusal-");
}

const shared_value& interrupted_call() {
  static const auto marker = share(nullptr);
  return marker;
}

// The counts are a list, since a journal holds one for every reply.
value as_checkpoint(const token_usage& tokens) {
  return value::array({tokens.input, tokens.output, tokens.cached,
                       tokens.estimated, tokens.cache_written,
                       tokens.cost ? value(*tokens.cost) : value{}});
}

token_usage tokens_stored_in(const value& checkpoint) {
  if (!checkpoint.is_array() || checkpoint.size() < 6)
    return {};
  const auto count = [&](std::size_t at) -> std::uint64_t {
    const auto& stored = checkpoint[at];
    return stored.is_number_unsigned() ? stored.get<std::uint64_t>() : 0;
  };
  token_usage tokens{count(0), count(1), count(2), count(3), count(4)};
  if (checkpoint[5].is_number())
    tokens.cost = checkpoint[5].get<double>();
  return tokens;
}

value as_checkpoint(const model_reply& reply) {
  auto calls = value::array();
  for (const auto& call : reply.calls)
    calls.push_back(
        {{"id", call.id}, {"name", call.name}, {"arguments", call.arguments}});
  auto checkpoint = value::object();
  checkpoint.get_ref<value::object_t&>().reserve(7);
  checkpoint["text"] = reply.text;
  checkpoint["calls"] = std::move(calls);
  if (reply.hit_token_limit)
    checkpoint["cut_short"] = true;
  if (reply.provider_state)
    checkpoint["carried"] = *reply.provider_state;
  checkpoint["usage"] = as_checkpoint(reply.usage);
  if (!reply.request_digest.empty())
    checkpoint["request"] = reply.request_digest;
  if (reply.is_reused)
    checkpoint["reused"] = true;
  return checkpoint;
}

model_reply reply_in(const value& checkpoint) {
  model_reply reply{.text = std::string{text_field(checkpoint, "text")},
                    .hit_token_limit = field(checkpoint, "cut_short") == true};
  reply.usage = tokens_stored_in(field(checkpoint, "usage"));
  reply.request_digest = text_field(checkpoint, "request");
  reply.is_reused = field(checkpoint, "reused") == true;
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
