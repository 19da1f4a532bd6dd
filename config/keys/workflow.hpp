#pragma once

// The keys of a file's top level, and of config.yaml.

#include "config/key_table.hpp"
#include "flows/step.hpp"

namespace troupe::core::config::keys_of {

/// The top level of a workflow file. The public structs are `flow` and
/// `team`.
template <class Given = void>
inline constexpr auto top = make_table<no_target, Given>({
    {key{"agents", types::shape("@agents"),
         "A mapping of id to agent, or a list of agents with a name each."}
         .also("roles")},
    {key{"steps", types::shape("@steps"),
         "Run in order. Without it the file is a team."}},
    {key{"includes",
         types::shape(R"({"items": "@include", "if": {"type": "array"}, )"
                      R"("else": "@include"})"),
         "Files to include after all other steps."}},
    {key{"input", types::anything,
         "The run's input, unless the caller gives one."},
     own_reader, TROUPE_FIELD(input)},
    {key{"topic", types::anything,
         "The run's input if there is no other, and {{topic}}."}},
    {key{"variables", types::shape("@variables"),
         "Starting values, of any type. --var beats them."},
     own_reader, TROUPE_FIELD(variables)},
    {key{"llm", types::shape("@llm"), "The default model."}, own_reader,
     TROUPE_FIELD(llm)},
    {key{"run_on",
         types::shape(
             R"({"anyOf": ["@provider", {"enum": ["<loop_service>"]}]})"),
         "Where every step's tools run. anthropic hosts the agents' loops "
         "instead."}},
    {key{"compute", types::shape("@provider"), "Another name for run_on."}
         .hidden()},
    {key{"tools_run_on", types::shape("@provider"),
         "Where tools run when run_on hosts the loops. It beats run_on."}},
    {key{"sandbox", types::shape(R"({"allOf": ["@sandbox"]})"),
         "Settings of the shared sandbox."}},
    {key{"tools", types::shape("@bindings_of_commands"),
         "Your own tools: a mapping of name to command."}},
    {key{"mcp", types::shape("@bindings_of_servers"),
         "MCP servers, by name. They run on the host."}},
    {key{"tasks", types::shape("@tasks"),
         "A team's steps, each with an agent, in place of the agents' own "
         "tasks."}},
    {key{"task", types::text,
         "In a team, the prompt of each agent that has no tasks."}},
    {key{"process",
         types::shape(R"({"anyOf": [{"enum": ["sequential", "hierarchical"]},)"
                      R"( {"type": ["string", "array", "object"], "pattern": )"
                      R"("^(workflow)?$"}, "@unchecked"]})"),
         "hierarchical has a reviewer judge the output of each top-level "
         "step."}
         .by_default(R"("sequential")")},
    {key{"manager_llm", types::shape(R"({"anyOf": ["@llm", true]})"),
         "The reviewer's model, under process: hierarchical."}},
    {key{"workflow", types::shape(R"({"allOf": ["@workflow"]})"),
         "Planning and reasoning, and another place for steps, variables and "
         "llm."}},
    {key{"config", types::shape("@config"),
         "PraisonAI's settings, of which troupe reads llm."}
         .hidden()},
    {key{
        "framework",
        types::shape(R"({"anyOf": [{"const": "praisonai"}, )"
                     R"({"type": "string", "pattern": "^(crewai|autogen)$"}, )"
                     R"("@empty", "@unchecked"]})"),
        "A team for crewai or autogen runs on troupe's engine, with a warning."}
         .hidden()},
    {key{"type", types::shape(R"({"not": {"enum": ["job", "hybrid"]}})"),
         "Changes nothing, but PraisonAI's job dialect is not supported."}
         .hidden()},
    {key{"name", types::anything, "A label. It changes nothing."}.used_as(
        key_use::ignored)},
    {key{"description", types::anything,
         "A note for readers. It changes nothing."}
         .used_as(key_use::ignored)},
    {ignored("metadata")},
    {ignored("version")},
    {ignored("author")},
    {ignored("license")},
    {ignored("tags")},
    {ignored("history")},
    {ignored("dependencies")},
    {ignored("deploy")},
    {ignored("context")},
    {ignored("approve")},
    {unsupported("flags")},
    {unsupported("vars")},
    {unsupported("actions")},
    {unsupported("memory")},
    {unsupported("knowledge")},
    {unsupported("callbacks")},
    {unsupported("schedule")},
    {unsupported("toolsets")},
    {unsupported("models")},
    {unsupported("providers")},
    {unsupported("permissions")},
    {unsupported("runtime")},
});

/// The `workflow` mapping of the top level.
template <class Given = void>
inline constexpr auto workflow = make_table<no_target, Given>({
    {key{"planning", types::flag,
         "Make a plan before the first step, as {{execution_plan}}."}
         .by_default("false")},
    {key{"planning_llm", types::shape(R"({"anyOf": ["@llm", true]})"),
         "The planner's model."}},
    {key{"reasoning", types::flag,
         "Start every prompt by asking for stepwise thinking."}
         .by_default("false")},
    {key{"llm", types::shape("@llm"),
         "The default model. It beats the top level's."}
         .also("default_llm")},
    {key{"steps", types::shape("@steps"),
         "Run in order, as at the top level."}},
    {key{"variables", types::shape("@variables"),
         "Starting values. Those of the top level beat them."}},
    {ignored("name")},
    {ignored("description")},
    {ignored("verbose")},
    {ignored("output")},
    {unsupported("memory")},
    {unsupported("memory_config")},
});

/// The `config` mapping of the top level.
template <class Given = void>
inline constexpr auto praison_config = make_table<no_target, Given>({
    {key{"llm", types::shape("@llm"),
         "The default model, if the file names no other."}},
    {unsupported("memory")},
    {unsupported("acp")},
    {unsupported("lsp")},
});

/// config.yaml, which also takes `run_on`, `sandbox`, `tools` and `mcp` as
/// the top level does. The schema does not cover that file.
template <class Given = void>
inline constexpr auto defaults_file = make_table<no_target, Given>({
    {key{"llm", types::shape("@llm"), "The default model."}.also("model")},
    {key{"max_model_calls", types::count, "Model requests in flight at once."}},
});

/// The keys that only the lowering writes. Each holds a C++ object, so no
/// file can give one.
template <class Given = void>
inline constexpr auto attached = make_table<no_target, Given>({
    {key{"own", types::anything,
         "In sandbox: the application's provider or sandbox."}},
    {key{"sequence", types::anything, "In a step: run its steps in order."}},
    {key{"route_by", types::anything,
         "Beside route: the function that chooses."}},
});

} // namespace troupe::core::config::keys_of
