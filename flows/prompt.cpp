#include "flows/prompt.hpp"

#include <fmt/format.h>

#include "flows/lookup.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

std::string outputs_of(const std::vector<reference>& shown,
                       const step_context& context) {
  std::string joined;
  for (const auto& earlier : shown) {
    // A step that was skipped has left nothing to show.
    const auto output = context.variables.find(earlier.name + "_output");
    if (!output)
      continue;
    joined += joined.empty() ? "" : "\n\n";
    if (shown.size() > 1)
      joined += fmt::format("[{}]\n", earlier.name);
    joined += to_text(*output);
  }
  return joined;
}

} // namespace

std::string system_prompt(const agent& who, const step_context& context,
                          std::string_view workspace, const warner& warn) {
  const step_context at_opening{.variables = context.opening};
  const auto persona = who.instructions.render(at_opening, warn);
  const auto goal =
      who.goal.empty() ? persona : who.goal.render(at_opening, warn);
  auto prompt =
      fmt::format("{}{}Your Role: {}\nYour Goal: {}", trim(persona),
                  trim(persona).empty() ? "" : "\n",
                  trim(who.role.render(at_opening, warn)),
                  trim(goal).empty() ? "Do what you are asked." : trim(goal));
  if (!workspace.empty())
    prompt += fmt::format(
        "\n\nYour tools work on Linux, in the folder {}. Files there last from "
        "one step to the next. Commands run with /bin/sh, which may not be "
        "bash.",
        workspace);
  return prompt;
}

std::string user_prompt(const steps::ask& asked, const step_context& context,
                        const warner& warn) {
  const auto& previous = context.previous;
  const bool has_previous = previous.text && !text_of(previous.text).empty();
  std::string prompt = asked.stepwise ? "Think step by step.\n" : "";
  const auto add = [&](std::string_view heading, std::string_view text) {
    if (!text.empty())
      prompt.append("\n\n").append(heading).append(text);
  };

  if (asked.action)
    prompt += asked.action->render(context, warn);
  else if (has_previous)
    prompt += text_of(previous.text);
  else if (const auto input = context.variables.find("input"))
    prompt += to_text(*input);

  constexpr std::string_view heading = "Context from previous step:\n";
  if (asked.context)
    add(heading, outputs_of(*asked.context, context));
  else if (has_previous && !previous.withheld && asked.action &&
           !asked.action->reads("previous_output"))
    add(heading, text_of(previous.text));
  add("Expected output: ", asked.expected_output.render(context, warn));
  if (context.feedback)
    add("Your last answer was rejected: ", text_of(context.feedback));
  return prompt;
}

} // namespace troupe::core
