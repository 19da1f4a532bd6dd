#include "providers/models/owned_request.hpp"

#include <algorithm>

namespace troupe::core {

owned_request::owned_request(const model_request& request, std::string made_by)
    : origin(std::move(made_by)), messages(request.messages),
      choice(request.choice), output_schema(request.output_schema) {
  for (auto& message : messages)
    if (message.provider_state &&
        text_field(*message.provider_state, "origin") != origin)
      message.provider_state = nullptr;
  tools.reserve(request.tools.size());
  for (const auto* offered : request.tools)
    tools.push_back({offered->name, offered->description,
                     offered->parameters.is_object()
                         ? to_json(offered->parameters)
                         : R"({"type":"object","properties":{}})"});
}

bool owned_request::offers(std::string_view tool_name) const {
  return std::any_of(tools.begin(), tools.end(),
                     [&](const auto& each) { return each.name == tool_name; });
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
