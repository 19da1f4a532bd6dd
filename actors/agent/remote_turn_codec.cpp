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
          said.carried ? to_json(*said.carried) : ""};
}

} // namespace

turn_news<std::string> for_the_sandbox(turn_news<shared_value> news) {
  using sent = turn_news<std::string>;
  return std::visit(
      overloaded{
          [](loop_begun<shared_value>& begun) -> sent {
            loop_begun<std::string> made{.last_turn = begun.last_turn};
            for (auto& said : begun.opening)
              made.opening.push_back(spelt_out(std::move(said)));
            return made;
          },
          [](model_replied<shared_value>& reply) -> sent {
            return model_replied<std::string>{spelt_out(std::move(reply.said)),
                                              std::move(reply.only_reads)};
          },
          [](call_settled<shared_value>& call) -> sent {
            return call_settled<std::string>{call.index, text_of(call.text),
                                             call.failed};
          },
      },
      news);
}

turn_move<shared_value> from_the_sandbox(turn_move<std::string> made) {
  turn_move<shared_value> taken{.is = made.is, .calls = std::move(made.calls)};
  for (auto& said : made.said) {
    auto carried = parse_json(said.carried);
    taken.said.push_back({std::min(said.from, speaker::tool),
                          share(std::move(said.text)), std::move(said.calls),
                          std::move(said.answers), said.failed,
                          carried ? share(std::move(*carried)) : nullptr});
  }
  return taken;
}

} // namespace troupe::core
