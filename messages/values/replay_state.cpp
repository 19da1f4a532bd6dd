#include "messages/values/replay_state.hpp"

#include <fmt/format.h>

namespace troupe::core {

shared_value past_run::note(const std::string& path,
                            std::string_view name) const {
  const auto step = notes.find(path);
  if (step == notes.end())
    return nullptr;
  const auto found = step->second.find(name);
  return found == step->second.end() ? nullptr : found->second;
}

std::string note_names::reply(std::size_t turn) {
  return fmt::format("reply-{}", turn);
}

std::string note_names::refusal(std::size_t turn) {
  return fmt::format("refusal-{}", turn);
}

std::string note_names::call(std::size_t turn, std::size_t index) {
  return fmt::format("call-{}-{}", turn, index + 1);
}

bool note_names::is_recorded(std::string_view name) {
  return name == prompt || name == workspace || name.starts_with(builtins) ||
         name.starts_with("refusal-");
}

const shared_value& interrupted_call() {
  static const auto marker = share(nullptr);
  return marker;
}

value as_note(const model_reply& reply) {
  auto calls = value::array();
  for (const auto& call : reply.calls)
    calls.push_back(
        {{"id", call.id}, {"name", call.name}, {"arguments", call.arguments}});
  auto note = value::object();
  note.get_ref<value::object_t&>().reserve(4);
  note["text"] = reply.text;
  note["calls"] = std::move(calls);
  if (reply.hit_token_limit)
    note["cut_short"] = true;
  if (reply.carried)
    note["carried"] = *reply.carried;
  return note;
}

model_reply reply_in(const value& note) {
  model_reply reply{.text = std::string{text_field(note, "text")},
                    .hit_token_limit = field(note, "cut_short") == true};
  for (const auto& call : field(note, "calls"))
    reply.calls.push_back({std::string{text_field(call, "id")},
                           std::string{text_field(call, "name")},
                           std::string{text_field(call, "arguments")}});
  if (const auto& carried = field(note, "carried"); !carried.is_null())
    reply.carried = share(carried);
  return reply;
}

} // namespace troupe::core
