// Checks that the loop service can honour what an agent asks of it.

#include <fmt/format.h>

#include "flows/validate.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {

void validate_hosted(const agent& who, const loop_service_traits& service,
                     diagnostics& problems) {
  if (who.run_on.name.empty())
    return;
  const auto& llm = who.llm;
  const auto& where = who.llm_where.file ? who.llm_where : who.run_on.where;
  if (llm.own || !lowercase(llm.name).starts_with(who.run_on.name + "/"))
    problems.push_back(
        {where,
         fmt::format("{} cannot run the model '{}'", service.name, llm.name),
         fmt::format("name one of its own, as {}/NAME", service.name)});
  const auto refuse = [&](const char* key, bool is_set, const location& at,
                          const std::string& hint) {
    if (is_set)
      problems.push_back(
          {at, fmt::format("{} cannot honour {}", service.name, key), hint});
  };
  const std::string theirs =
      "the service makes the model's requests: remove it, or "
      "let the agent think on this machine";
  refuse("'temperature'", llm.temperature.has_value(), where, theirs);
  refuse("'max_tokens'", llm.max_tokens.has_value(), where, theirs);
  refuse("'api'", !llm.api.empty(), where, theirs);
  refuse("'extra_body'", llm.extra_body != nullptr, where, theirs);
  refuse("'tool_choice: required'", who.choice == tool_choice::required,
         who.run_on.where, theirs);
  const auto set_instead = [](const std::string& variable) {
    return fmt::format("set {}, where 'troupe stop' can find it too", variable);
  };
  refuse("'base_url'", !llm.base_url.empty(), where,
         set_instead(service.base_url_variable));
  refuse("'headers'", !llm.headers.empty(), where,
         set_instead("ANTHROPIC_CUSTOM_HEADERS"));
  refuse("'api_key'", !llm.api_key.empty(), where,
         set_instead(service.key_variable));
}

} // namespace troupe::core
