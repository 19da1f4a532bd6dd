#include "actors/agent/remote_turn_codec.hpp"

#include "messages/values/overloaded.hpp"

namespace troupe::core {
namespace {

message_content<std::string> to_guest(const chat_content& content) {
  const auto parts = content.parts();
  message_content<std::string> plain{std::string{text_in(parts.front())}};
  for (const auto& part : parts.subspan(1))
    plain.append({std::string{text_in(part)}});
  return plain;
}

chat_content from_guest(message_content<std::string> plain) {
  const auto parts = plain.parts();
  chat_content content{share(std::move(parts.front().text))};
  for (auto& part : parts.subspan(1))
    content.append({share(std::move(part.text))});
  return content;
}

basic_message<std::string> to_guest(chat_message message) {
  return {message.from,
          to_guest(message.content),
          std::move(message.calls),
          std::move(message.answers),
          message.failed,
          message.provider_state ? to_json(*message.provider_state) : ""};
}

/// The guest is not trusted, so the speaker is clamped to a valid one.
chat_message from_guest(basic_message<std::string> plain) {
  auto provider_state = parse_json(plain.provider_state);
  return {std::min(plain.from, speaker::tool),
          from_guest(std::move(plain.content)),
          std::move(plain.calls),
          std::move(plain.answers),
          plain.failed,
          provider_state ? share(std::move(*provider_state)) : nullptr};
}

} // namespace

loop_input<std::string> to_guest(loop_input<shared_value> input) {
  using plain_input = loop_input<std::string>;
  return std::visit(
      overloaded{
          [](loop_begun<shared_value>& begun) -> plain_input {
            loop_begun<std::string> plain{.last_turn = begun.last_turn};
            for (auto& message : begun.opening)
              plain.opening.push_back(to_guest(std::move(message)));
            return plain;
          },
          [](model_replied<shared_value>& reply) -> plain_input {
            return model_replied<std::string>{
                to_guest(std::move(reply.message)),
                std::move(reply.only_reads)};
          },
          [](call_settled<shared_value>& call) -> plain_input {
            return call_settled<std::string>{call.index, to_guest(call.content),
                                             call.failed};
          },
      },
      input);
}

loop_action<shared_value> from_guest(loop_action<std::string> action) {
  loop_action<shared_value> shared{.is = action.is,
                                   .calls = std::move(action.calls)};
  for (auto& message : action.messages)
    shared.messages.push_back(from_guest(std::move(message)));
  return shared;
}

} // namespace troupe::core
