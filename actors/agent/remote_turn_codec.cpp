#include "actors/agent/remote_turn_codec.hpp"

#include "messages/values/overloaded.hpp"

namespace troupe::core {
namespace {

basic_message<std::string> spelt_out(chat_message said) {
  return {said.from,
          text_of(said.text),
          std::move(said.calls),
          std::move(said.answers),
          said.failed,
          said.provider_state ? to_json(*said.provider_state) : ""};
}

} // namespace

loop_input<std::string> for_the_sandbox(loop_input<shared_value> input) {
  using sent = loop_input<std::string>;
  return std::visit(
      overloaded{
          [](loop_begun<shared_value>& begun) -> sent {
            loop_begun<std::string> made{.last_turn = begun.last_turn};
            for (auto& said : begun.opening)
              made.opening.push_back(spelt_out(std::move(said)));
            return made;
          },
          [](model_replied<shared_value>& reply) -> sent {
            return model_replied<std::string>{
                spelt_out(std::move(reply.message)),
                std::move(reply.only_reads)};
          },
          [](call_settled<shared_value>& call) -> sent {
            return call_settled<std::string>{call.index, text_of(call.text),
                                             call.failed};
          },
      },
      input);
}

loop_action<shared_value> from_the_sandbox(loop_action<std::string> made) {
  loop_action<shared_value> taken{.is = made.is,
                                  .calls = std::move(made.calls)};
  for (auto& said : made.messages) {
    auto provider_state = parse_json(said.provider_state);
    taken.messages.push_back(
        {std::min(said.from, speaker::tool), share(std::move(said.text)),
         std::move(said.calls), std::move(said.answers), said.failed,
         provider_state ? share(std::move(*provider_state)) : nullptr});
  }
  return taken;
}

} // namespace troupe::core
