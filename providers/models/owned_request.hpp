#pragma once

#include "messages/interfaces/model.hpp"

namespace troupe::core {

/// A request that owns all that it refers to. The I/O thread may be sending it
/// again in another form just as the agent cancels it and goes away.
struct owned_request {
  struct offered_tool {
    std::string name;
    std::string description;
    std::string parameters; ///< As JSON.
  };

  /// Shares the texts of the messages, and drops any provider state that did
  /// not come from `made_by`.
  owned_request(const model_request& request, std::string made_by);

  bool offers(std::string_view tool_name) const;

  std::string origin; ///< Names the model and its server in provider state.
  std::vector<chat_message> messages;
  std::vector<offered_tool> tools;
  tool_choice choice;
  shared_value output_schema;
};

/// Makes the stored form of `model_reply::provider_state`, which is `{origin,
/// api, state}`.
shared_value tag_state(std::string_view origin, std::string_view api,
                       value state);

/// The `state` that a message holds for this API, or null.
const value& state_in(const chat_message& message, std::string_view api);

} // namespace troupe::core
