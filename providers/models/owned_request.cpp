#include "providers/models/owned_request.hpp"

#include <algorithm>

namespace troupe::core {
namespace {

/// Texts are immutable, so they are compared by address and never read.
bool is_unchanged(const chat_message& kept, const chat_message& now) {
  const auto same_part = [](const chat_part& one, const chat_part& other) {
    return one.text == other.text && one.image == other.image;
  };
  const auto same_call = [](const tool_call& one, const tool_call& other) {
    return one.id == other.id && one.name == other.name &&
           one.arguments == other.arguments;
  };
  return kept.from == now.from && kept.failed == now.failed &&
         kept.provider_state == now.provider_state &&
         kept.answers == now.answers &&
         std::ranges::equal(kept.content.parts(), now.content.parts(),
                            same_part) &&
         std::ranges::equal(kept.calls, now.calls, same_call);
}

owned_request::tool_list copy_of(const std::vector<const tool_spec*>& offered) {
  std::vector<tool_spec> all;
  all.reserve(offered.size());
  for (const auto* each : offered)
    all.push_back(*each);
  return std::make_shared<const std::vector<tool_spec>>(std::move(all));
}

} // namespace

owned_request::owned_request(const model_request& request, std::string made_by,
                             const owned_request* earlier, tool_list same_tools)
    : origin(std::move(made_by)), message_count(request.messages.size()),
      tools(same_tools ? std::move(same_tools) : copy_of(request.tools)),
      choice(request.choice), output_schema(request.output_schema) {
  std::span rest{request.messages};
  const auto add_passage = [&](std::size_t count) {
    if (count > 0)
      passages.push_back(std::make_shared<const std::vector<chat_message>>(
          rest.begin(), rest.begin() + static_cast<std::ptrdiff_t>(count)));
    rest = rest.subspan(count);
  };
  if (earlier != nullptr) {
    passages.reserve(earlier->passages.size() + 1);
    for (const auto& kept : earlier->passages) {
      auto same = static_cast<std::size_t>(
          std::ranges::mismatch(*kept, rest, is_unchanged).in1 - kept->begin());
      // The results of one reply stay together, since their images follow them.
      while (same > 0 && same < rest.size() && rest[same].from == speaker::tool)
        --same;
      unchanged += same;
      if (same < kept->size()) {
        // Set apart, the part that stayed outlives the next edit of the rest.
        add_passage(same);
        break;
      }
      passages.push_back(kept);
      rest = rest.subspan(same);
    }
    if (earlier->call_required_at <= unchanged)
      call_required_at = earlier->call_required_at;
  }
  add_passage(rest.size());
  if (choice == tool_choice::required && !tools->empty())
    call_required_at = message_count;
}

bool owned_request::offers(std::string_view tool_name) const {
  return std::ranges::any_of(
      *tools, [&](const tool_spec& each) { return each.name == tool_name; });
}

bool are_the_same(const std::vector<tool_spec>& kept,
                  const std::vector<const tool_spec*>& offered) {
  return std::ranges::equal(kept, offered,
                            [](const tool_spec& one, const tool_spec* other) {
                              return one.name == other->name &&
                                     one.description == other->description &&
                                     one.parameters == other->parameters;
                            });
}

shared_value tag_state(std::string_view origin, std::string_view api,
                       value state) {
  value tagged;
  tagged["origin"] = origin;
  tagged["api"] = api;
  tagged["state"] = std::move(state);
  return share(std::move(tagged));
}

const value& state_in(const chat_message& message, std::string_view api) {
  static const value none;
  return message.provider_state &&
                 text_field(*message.provider_state, "api") == api
             ? field(*message.provider_state, "state")
             : none;
}

} // namespace troupe::core
