#pragma once

#include "messages/interfaces/model.hpp"

namespace troupe::core {

/// A request that owns all that it refers to. The I/O thread may be sending it
/// again in another form just as the agent cancels it and goes away.
struct owned_request {
  /// The messages that one turn added.
  using passage = std::shared_ptr<const std::vector<chat_message>>;
  using tool_list = std::shared_ptr<const std::vector<tool_spec>>;

  /// Shares the texts of the messages, and also the leading passages of an
  /// `earlier` turn that have not changed. `same_tools` spares a copy of the
  /// tools.
  owned_request(const model_request& request, std::string made_by,
                const owned_request* earlier = nullptr,
                tool_list same_tools = nullptr);

  bool offers(std::string_view tool_name) const;

  /// Whether `test` holds for any message from the one numbered `first` on.
  template <class Test>
  bool any_message(Test test, std::size_t first = 0) const {
    std::size_t at = 0;
    for (const auto& added : passages)
      for (const auto& message : *added)
        if (at++ >= first && test(message))
          return true;
    return false;
  }

  std::string origin; ///< Names the model and its server in provider state.
  std::vector<passage> passages;
  std::size_t message_count = 0;
  std::size_t unchanged = 0; ///< The leading messages that `earlier` had too.
  tool_list tools;
  tool_choice choice;
  shared_value output_schema;
  /// How many messages there were when a call was last required, or zero.
  std::size_t call_required_at = 0;
};

bool are_the_same(const std::vector<tool_spec>& kept,
                  const std::vector<const tool_spec*>& offered);

/// Makes the stored form of `model_reply::provider_state`, which is `{origin,
/// api, state}`.
shared_value tag_state(std::string_view origin, std::string_view api,
                       value state);

/// The `state` that a message holds for this API, or null.
const value& state_in(const chat_message& message, std::string_view api);

} // namespace troupe::core
