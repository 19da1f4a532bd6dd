#include "flows/judges.hpp"

#include <fmt/format.h>

namespace troupe::core {
namespace {

step helper_step(const agent& default_agent, const std::string& label,
                 const char* role, const char* instructions,
                 text_template action) {
  agent who{.id = label,
            .name = label,
            .role = text_template::literal(role),
            .instructions = text_template::literal(instructions),
            .llm = default_agent.llm,
            .llm_where = default_agent.llm_where,
            .compute = {.provider = {std::string{no_provider}}},
            .remembers = false};
  return {.kind =
              steps::ask{.agent = std::make_shared<const agent>(std::move(who)),
                         .action = std::move(action),
                         .context = std::vector<reference>{}},
          .label = label};
}

step_ptr judge(const agent& default_agent, const std::string& label,
               const char* role, text_template standard) {
  standard += text_template{
      fmt::format("\n\nOutput to judge:\n{{{{{}}}}}", judged_variable)};
  auto judging = helper_step(
      default_agent, label, role,
      "Judge whether an output does what was asked. Answer with JSON "
      "alone: {\"approved\": true or false, \"reason\": \"why\"}.",
      std::move(standard));
  auto& asked = std::get<steps::ask>(judging.kind);
  asked.is_judge = true;
  asked.output_schema = share(judgement_schema());
  return share(std::move(judging));
}

text_template task_of(const step& any) {
  if (const auto* asked = std::get_if<steps::ask>(&any.kind))
    return asked->action.value_or(text_template{"{{input}}"});
  if (const auto* command = std::get_if<steps::run>(&any.kind))
    return text_template::literal("run " + command->command.written());
  return text_template::literal(
      fmt::format("the {} step '{}'", kind_of(any), any.label));
}

} // namespace

step_ptr guardrail_judge(const text_template& rule,
                         const agent& default_agent) {
  auto standard = text_template::literal("Requirement:\n");
  return judge(default_agent, "guardrail", "Guardrail Judge", standard += rule);
}

step_ptr step_reviewer(const step& reviewed, const agent& default_agent) {
  auto standard = text_template::literal("Task:\n");
  standard += task_of(reviewed);
  if (const auto* asked = std::get_if<steps::ask>(&reviewed.kind);
      asked != nullptr && !asked->expected_output.empty())
    (standard += text_template::literal("\n\nExpected output: ")) +=
        asked->expected_output;
  return judge(default_agent, "review", "Workflow Manager", standard);
}

step_ptr planner(const std::vector<step_ptr>& planned,
                 const agent& default_agent) {
  auto planning =
      helper_step(default_agent, "plan", "Workflow Planner",
                  "Write a short plan for carrying out these steps.",
                  text_template{"Input: {{input}}\n\nSteps:"});
  auto& outline = std::get<steps::ask>(planning.kind).outline;
  for (const auto& next : planned) {
    outline += text_template::literal(fmt::format("\n- {}: ", next->label));
    outline += std::holds_alternative<steps::run>(next->kind)
                   ? text_template{task_of(*next).written()}
                   : task_of(*next);
  }
  planning.output_variable = "execution_plan";
  planning.aside = true;
  return share(std::move(planning));
}

} // namespace troupe::core
