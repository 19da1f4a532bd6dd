#pragma once

#include "messages/interfaces/model.hpp"

namespace troupe::core {

/// A request that owns all it refers to. It may be sent again in another form
/// on the I/O thread, just as its asker cancels it and goes away.
struct owned_request {
  struct offered_tool {
    std::string name;
    std::string description;
    std::string parameters; ///< As JSON.
  };

  /// Shares the texts of the messages. Leaves behind any carried state that
  /// did not come from `made_by`.
  owned_request(const model_request& request, std::string made_by);

  bool offers(std::string_view tool_name) const;

  std::string origin; ///< Names the model and its server in carried state.
  std::vector<chat_message> messages;
  std::vector<offered_tool> tools;
  tool_choice choice;
  shared_value output_schema;
};

/// The stored form of `model_reply::carried`: `{origin, api, state}`.
shared_value carry(std::string_view origin, std::string_view api, value state);

/// The `state` that a message carries for this format, else null.
const value& state_in(const chat_message& message, std::string_view api);

} // namespace troupe::core
