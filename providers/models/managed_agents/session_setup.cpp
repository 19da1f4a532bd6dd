#include "providers/models/managed_agents/session_setup.hpp"

#include <set>
#include <span>

#include <fmt/format.h>

#include "providers/models/request_common.hpp"

namespace troupe::core::anthropic {
namespace {

/// Each workspace tool, and the service's own tool that does the same job.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6>
    counterparts{{{"execute_command", "bash"},
                  {"read_file", "read"},
                  {"read_file", "grep"},
                  {"write_file", "write"},
                  {"str_replace", "edit"},
                  {"list_files", "glob"}}};

/// Every call of the service's tools waits for troupe's confirmation. That puts
/// each turn under the run's limits, and stops an orphaned session from
/// spending more.
value toolset(const service_toolset& own) {
  const value asks{{"type", "always_ask"}};
  auto each = value::array();
  if (const auto& allowed = own.narrowed_to)
    for (const auto& [ours, theirs] : counterparts)
      if (std::find(allowed->begin(), allowed->end(), ours) != allowed->end())
        each.push_back(
            {{"name", theirs}, {"enabled", true}, {"permission_policy", asks}});
  return {{"type", "agent_toolset_20260401"},
          {"default_config",
           {{"enabled", !own.narrowed_to}, {"permission_policy", asks}}},
          {"configs", std::move(each)}};
}

/// Quotes turns as text. Calls of the service's own tools are left out, because
/// their work went with the session that they ran in.
std::string transcript(const owned_request& asked,
                       std::span<const chat_message> turns,
                       bool has_own_tools) {
  std::string text;
  std::set<std::string> left_out;
  const auto add = [&](std::string_view tag, std::string_view content) {
    if (!content.empty())
      text += fmt::format("<{0}>\n{1}\n</{0}>\n", tag, content);
  };
  for (const auto& turn : turns) {
    if (turn.from == speaker::user || turn.from == speaker::assistant)
      add(turn.from == speaker::user ? "user" : "you",
          joined_text(turn.content));
    else if (turn.from == speaker::tool && !left_out.contains(turn.answers))
      add("result", joined_text(turn.content));
    for (const auto& call : turn.calls)
      if (has_own_tools && !asked.offers(call.name))
        left_out.insert(call.id);
      else
        add("call", call.name + " " + call.arguments);
  }
  return text;
}

} // namespace

value persona(const owned_request& asked, const std::string& model_name,
              const std::optional<service_toolset>& own) {
  auto tools = value::array();
  if (own)
    tools.push_back(toolset(*own));
  if (asked.choice != tool_choice::none)
    for (const auto& offered : *asked.tools) {
      const auto& name = offered.name;
      const auto& description = offered.description;
      auto schema =
          parse_json(parameters_of(offered)).value_or(value::object());
      schema["type"] = "object";
      tools.push_back(
          {{"type", "custom"},
           {"name", name},
           {"description", description.empty() ? name : description},
           {"input_schema", std::move(schema)}});
    }
  std::string system;
  for (const auto& part : system_text(asked, false))
    system += text_in(part);
  return {{"model", model_name},
          {"system", std::move(system)},
          {"tools", std::move(tools)}};
}

chat_content first_message(const owned_request& asked, bool has_own_tools) {
  // A request that shares nothing with an earlier one is a single passage.
  const auto all = asked.passages.empty() ? std::span<const chat_message>{}
                                          : std::span{*asked.passages.front()};
  const auto prompt = std::find_if(all.rbegin(), all.rend(), [](auto& turn) {
    return turn.from == speaker::user;
  });
  if (prompt == all.rend())
    return {};
  const auto after = static_cast<std::size_t>(all.rend() - prompt);
  std::string text;
  if (const auto earlier =
          transcript(asked, all.first(after - 1), has_own_tools);
      !earlier.empty())
    text = "Our conversation so far:\n" + earlier + "\nNow:\n";
  text += joined_text(prompt->content);
  if (after < all.size())
    text += fmt::format(
        "\n\nYou had begun on this, and were interrupted.{} Go on from "
        "here:\n{}",
        has_own_tools ? " Your container is a new one: what you did in the "
                        "old one is gone, and is not shown."
                      : "",
        transcript(asked, all.subspan(after), has_own_tools));
  chat_content whole{share(std::move(text))};
  for (const auto& turn : all.subspan(after - 1))
    for (const auto& part : turn.content.parts())
      if (is_image(part))
        whole.append(part);
  return whole;
}

} // namespace troupe::core::anthropic
