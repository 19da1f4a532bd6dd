#pragma once

// The keys of an agent, and of a step that asks one.

#include "config/key_table.hpp"
#include "flows/step.hpp"

namespace troupe::core::config::keys_of {

/// An agent. The public struct is `agent`.
template <class Given = void>
inline constexpr auto agent = make_table<core::agent, Given>({
    {key{"name", types::text,
         "The default name of its steps, and its id in a list of agents."}},
    {key{"role", types::text,
         "What it is. By default Assistant, or in a team its id."},
     own_reader, TROUPE_FIELD(role)},
    {key{"goal", types::text,
         "What it works for. By default its instructions."},
     own_reader, TROUPE_FIELD(goal)},
    {key{"instructions", types::text, "Its persona."}, own_reader,
     TROUPE_FIELD(instructions)},
    {key{"backstory", types::text,
         "More of its persona, put before the instructions."}},
    {key{"llm", types::shape("@llm"), "Its model. By default the file's."}.also(
         "model"),
     own_reader, TROUPE_FIELD(llm)},
    {key{"tools", types::shape("@any_tools"),
         "The bound tools that it may use, and with no run_on the workspace "
         "tools too."},
     own_reader, TROUPE_FIELD(tools)},
    {key{"workspace_tools", types::shape("@workspace_tools"),
         "Narrows its workspace tools, as for a read-only reviewer."},
     own_reader, TROUPE_FIELD(workspace_tools)},
    {key{"tool_choice", types::one_of("auto none required"),
         "Whether it calls tools. required binds the first request of a "
         "step."}
         .by_default(R"("auto")"),
     member<&core::agent::choice>, TROUPE_FIELD(tool_choice)},
    {key{"max_iter", types::count,
         "Model rounds in one step. The last is for answering."}
         .by_default("20"),
     member<&core::agent::max_iter>, TROUPE_FIELD(max_iter)},
    {key{"max_rpm", types::count,
         "Its requests in any minute, across all branches."},
     member<&core::agent::max_rpm>, TROUPE_FIELD(max_rpm)},
    {key{"max_execution_time", types::seconds,
         "Seconds for one step, its retries included."},
     member<&core::agent::max_execution_time>,
     TROUPE_FIELD(max_execution_time)},
    {key{"compute", types::shape("@own_provider"),
         "A sandbox of its own for its tools, or none for no workspace tools."}
         .also("tools_run_on")},
    {key{"run_on", types::shape("@loop_host"), "Where its whole loop runs."}
         .also("backend")},
    {key{"sandbox", types::shape(R"({"if": "@empty", "else": "@sandbox"})"),
         "Settings of its own sandbox."}},
    {key{"tasks", types::shape("@tasks"), "In a team, its steps, by name."}},
    {key{"agent",
         types::shape(R"({"anyOf": [{"const": "agent"}, "@empty", )"
                      R"("@unchecked"]})"),
         "PraisonAI's class of agent. Only Agent is supported."}
         .hidden()},
    {key{"max_tokens", types::count,
         "The longest reply. It beats the max_tokens of its llm."},
     own_reader, TROUPE_FIELD(max_tokens)},
    {key{"history", types::flag,
         "Whether it is sent its earlier prompts and answers."}
         .by_default("true"),
     own_reader, TROUPE_FIELD(history)},
    {key{"delegates", types::texts,
         "The ids of the agents that it may hand tasks to."}
         .also("handoffs")},
    {key{"allow_delegation", types::shape(R"({"anyOf": ["@flag", "@empty"]})"),
         "Without delegates, lets it hand tasks to every other agent."}},
    {key{"handoff",
         types::shape(R"({"if": "@empty", "else": {"type": "object", )"
                      R"("properties": {"to": "@texts"}, )"
                      R"("additionalProperties": "@unsupported"}})"),
         "PraisonAI's spelling of delegates, which are listed under 'to'."}
         .hidden()},
    {ignored("verbose")},
    {ignored("cache")},
    {ignored("stream")},
    {ignored("streaming")},
    {unsupported("toolsets")},
    {unsupported("planning")},
    {unsupported("reasoning")},
    {unsupported("reflection")},
    {unsupported("reflect_llm")},
    {unsupported("min_reflect")},
    {unsupported("max_reflect")},
    {unsupported("function_calling_llm")},
    {unsupported("system_template")},
    {unsupported("prompt_template")},
    {unsupported("response_template")},
    {unsupported("guardrails")},
    {unsupported("approval")},
    {unsupported("autonomy")},
    {unsupported("skills")},
    {unsupported("web")},
    {unsupported("web_fetch")},
    {unsupported("memory")},
    {unsupported("knowledge")},
    {unsupported("message_steering")},
    {unsupported("cli_backend")},
    {unsupported("runtime")},
});

/// The keys of a step that asks an agent. The public struct is `task`.
template <class Given = void>
inline constexpr auto ask = make_table<core::step, Given>({
    {key{"expected_output", types::text,
         "Added to the prompt, and not checked."},
     own_reader, TROUPE_FIELD(expected_output)},
    {key{"context", types::texts,
         "Names of earlier steps to show. [] shows nothing."}
         .also("dependencies"),
     own_reader, TROUPE_FIELD(context)},
    {key{"output_json",
         types::shape(R"({"anyOf": [{"type": ["object", "string"], "pattern":)"
                      R"( "^\\s*\\{"}, "@flag", "@empty"]})"),
         "A JSON Schema that the reply must fit. The reply is stored as a "
         "value."},
     own_reader, TROUPE_FIELD(output_json)},
    {key{"tools", types::shape("@any_tools"),
         "Added to the agent's tools, for this step."}},
    {key{"output_check", types::one_of("enforce warn"),
         "Whether a reply that is no proper answer is asked for again and then "
         "fails the step, or only draws a warning."}
         .by_default(R"("enforce")"),
     own_reader, TROUPE_FIELD(output_check)},
    {key{"history", types::flag,
         "Whether this step sees the agent's history and adds to it. By "
         "default as the agent says."},
     own_reader, TROUPE_FIELD(history)},
    {key{"images", types::texts,
         "Pictures to show with the prompt: files in the launch directory, or "
         "else in the workspace."},
     own_reader, TROUPE_FIELD(images)},
});

} // namespace troupe::core::config::keys_of
