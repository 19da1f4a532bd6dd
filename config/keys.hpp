#pragma once

// The table of the workflow language's keys. The loader, the JSON Schema, the
// C++ lowering and the check of a provider's keys all follow from it.
//
// A row is `{key, storage, public field}`, and the last two are optional.
// - The key (key.hpp) has the name, the aliases, the type and the description.
// - The storage (key_table.hpp) says where the loader puts the value:
//   `by_name<T>`, `member<&a::b>`, or `own_reader` if the key is irregular.
// - `TROUPE_FIELD` names the field of the public struct that the lowering
//   writes as this key.
//
// Add a row after the rows that are read, and do not reorder rows. The lowering
// writes keys in this order, and a library run resumes only if the digest of
// the lowered keys is unchanged.

#include "config/key_table.hpp"
#include "flows/step.hpp"

namespace troupe::core::config {

// sandbox.cpp defines these readers and safeguards.
void read_packages(const key_source& from, const key& wanted,
                   sandbox_settings& into);
void read_offered_tools(const key_source& from, const key& wanted,
                        sandbox_settings& into);
bool asks_for_approval(const key&, const sandbox_settings& settings);
bool cuts_the_network(const key&, const sandbox_settings& settings);
bool narrows_the_tools(const key&, const sandbox_settings& settings);

/// `Given` is the public struct that the lowering writes. The loader leaves it
/// out, and names a key as `keys_of::agent<>["role"]`.
namespace keys_of {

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
    {key{"framework",
         types::shape(R"({"anyOf": [{"const": "praisonai"}, "@empty", )"
                      R"("@unchecked"]})"),
         "Only praisonai is supported."}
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
         "Model rounds in one step. Passing it fails the step."}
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
    {ignored("verbose")},
    {ignored("cache")},
    {ignored("stream")},
    {ignored("streaming")},
    {unsupported("toolsets")},
    {unsupported("handoff")},
    {unsupported("handoffs")},
    {unsupported("allow_delegation")},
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

/// The mapping form of `llm`. The public struct is `llm_settings`.
template <class Given = void>
inline constexpr auto llm = make_table<model_choice, Given>({
    {key{"model", types::shape(R"({"allOf": ["@text", "@model_name"]})"),
         "PREFIX/NAME, a name of OpenAI's, or script:FILE."},
     own_reader, TROUPE_FIELD(model)},
    {key{"temperature", types::number(0, 2),
         "How freely it samples, from 0 to 2."},
     member<&model_choice::temperature>, TROUPE_FIELD(temperature)},
    {key{"max_tokens", types::count, "The most tokens in one reply."},
     member<&model_choice::max_tokens>, TROUPE_FIELD(max_tokens)},
    {key{"base_url", types::text,
         "The server's address. It beats the vendor's variables."},
     member<&model_choice::base_url>, TROUPE_FIELD(base_url)},
    {key{"api_key", types::text,
         "The key. ${NAME} reads a variable of the host."},
     member<&model_choice::api_key>, TROUPE_FIELD(api_key)},
    {key{"api", types::one_of("chat responses messages"),
         "The format. By default messages for anthropic/, else chat."},
     member<&model_choice::api>, TROUPE_FIELD(api)},
    {key{"idle_timeout", types::seconds, "Seconds in which a reply must grow."}
         .by_default("600"),
     member<&model_choice::idle_timeout>, TROUPE_FIELD(idle_timeout)},
    {key{"extra_body",
         types::shape(R"({"type": ["object", "null"], "patternProperties": )"
                      R"({"^(messages|input|system|tools)$": false}})"),
         "Merged into every request. A null removes a field."},
     own_reader, TROUPE_FIELD(extra_body)},
});

/// One turn of a scripted model. The schema does not cover scripts.
template <class Given = void>
inline constexpr auto turn = make_table<no_target, Given>({
    {key{"say", types::text, "The reply."}},
    {key{"call", types::text, "The tool to call."}},
    {key{"args", types::anything, "The arguments of the call."}},
});

/// The `sandbox` mapping. The public struct is `provider`.
template <class Given = void>
inline constexpr auto sandbox = make_table<sandbox_settings, Given>({
    {key{"image", types::trimmed_text,
         "The image of a container, a pod or a hosted sandbox. For the first "
         "two, python:3.12-slim by default."}
         .opt_in(),
     member<&sandbox_settings::image>, TROUPE_FIELD(image)},
    {key{"cpu", types::number(0.01, 4096), "A cap on CPUs."}.opt_in(),
     member<&sandbox_settings::cpu>, TROUPE_FIELD(cpu)},
    {key{"memory_mb", types::whole_number(6), "A cap on memory, in MiB."}
         .opt_in(),
     member<&sandbox_settings::memory_mb>, TROUPE_FIELD(memory_mb)},
    {key{"env", types::shape("@env"),
         "Variables for commands. ${NAME} reads one of the host's."},
     member<&sandbox_settings::env>, TROUPE_FIELD(env)},
    {key{"timeout", types::seconds, "Seconds for one command, from its launch."}
         .by_default("120"),
     member<&sandbox_settings::timeout>, TROUPE_FIELD(timeout)},
    {key{"ttl", types::long_seconds,
         "Seconds without a heartbeat, after which the sandbox ends itself."}
         .by_default("3600"),
     member<&sandbox_settings::ttl>, TROUPE_FIELD(ttl)},
    {key{"concurrency", types::count, "Commands running at once."}.by_default(
         "64"),
     member<&sandbox_settings::concurrency>, TROUPE_FIELD(concurrency)},
    {key{"pull", types::flag,
         "Whether a missing image is pulled. By default it is."}
         .opt_in(),
     member<&sandbox_settings::pull>, TROUPE_FIELD(pull)},
    {key{"host", types::trimmed_text, "For ssh: the machine."}.opt_in(),
     member<&sandbox_settings::host>, TROUPE_FIELD(host)},
    {key{"ssh_config", types::host_file, "For ssh: another config file."}
         .opt_in(),
     member<&sandbox_settings::ssh_config>, TROUPE_FIELD(ssh_config)},
    {key{"workdir", types::text,
         "For ssh: the workspace, which is kept. By default a temporary "
         "folder."}
         .opt_in(),
     member<&sandbox_settings::workdir>, TROUPE_FIELD(workdir)},
    {key{"address", types::trimmed_text, "For remote: the server's HOST:PORT."}
         .opt_in(),
     member<&sandbox_settings::address>, TROUPE_FIELD(address)},
    {key{"certificates", types::host_folder,
         "For remote: a folder that troupe certs made."}
         .opt_in(),
     member<&sandbox_settings::certificates>, TROUPE_FIELD(certificates)},
    {key{"context", types::trimmed_text,
         "For kubernetes: the context. By default kubectl's own."}
         .opt_in(),
     member<&sandbox_settings::pod, &pod_settings::context>,
     TROUPE_FIELD(context)},
    {key{"namespace", types::trimmed_text,
         "For kubernetes: the namespace. By default kubectl's own."}
         .opt_in(),
     member<&sandbox_settings::pod, &pod_settings::space>,
     TROUPE_FIELD(pod_namespace)},
    {key{"runtime_class", types::trimmed_text,
         "For kubernetes: the pod's runtime class, such as gvisor."}
         .opt_in(),
     by_name<std::string>, TROUPE_FIELD(runtime_class)},
    {key{"node_selector", types::pairs,
         "For kubernetes: labels that the node must have."}
         .opt_in(),
     by_name<text_pairs>, TROUPE_FIELD(node_selector)},
    {key{"resources", types::pairs,
         "For kubernetes: amounts of other resources, such as "
         "nvidia.com/gpu."}
         .opt_in(),
     by_name<text_pairs>, TROUPE_FIELD(resources)},
    {key{"deadline", types::long_seconds,
         "For kubernetes: seconds after which the cluster ends the pod."}
         .by_default("86400")
         .opt_in(),
     by_name<std::chrono::milliseconds>, TROUPE_FIELD(deadline)},
    {key{"schedule_timeout", types::long_seconds,
         "For kubernetes: seconds to wait for a node."}
         .by_default("120")
         .opt_in(),
     by_name<std::chrono::milliseconds>, TROUPE_FIELD(schedule_timeout)},
    {key{"seed_from", types::host_folder,
         "A folder of the host to copy in, less what git would ignore."},
     member<&sandbox_settings::seed_from>, TROUPE_FIELD(seed_from)},
    {key{"project", types::host_folder,
         "A folder of the host that the bridge tools can read. On inplace it "
         "is the workspace."},
     member<&sandbox_settings::project>, TROUPE_FIELD(project)},
    {key{"files", types::pairs,
         "Files to write before the first call: a mapping of path to text."},
     member<&sandbox_settings::files>, TROUPE_FIELD(files)},
    {key{"setup", types::texts,
         "Commands to run before the first call. A failure ends the run."},
     member<&sandbox_settings::setup>, TROUPE_FIELD(setup)},
    {key{"collect", types::texts,
         "Patterns of files to copy to artifacts/ at the end."},
     member<&sandbox_settings::collect>, TROUPE_FIELD(collect)},
    {key{"packages", types::shape("@packages"),
         "Packages to install before the first call."},
     read_by(read_packages), TROUPE_FIELD(packages)},
    {key{"approval", types::one_of("auto prompt"),
         "prompt has a model's commands and writes wait for a yes. By "
         "default auto, except in place."},
     member<&sandbox_settings::needs_approval>.safeguard(asks_for_approval),
     TROUPE_FIELD(approval)},
    {key{"command_policy", types::one_of("open workdir"),
         "workdir refuses a command that names a path outside the workspace. "
         "By default open, except on subprocess."},
     member<&sandbox_settings::guards_paths>, TROUPE_FIELD(command_policy)},
    {key{"mode", types::one_of("sandbox local_dev off"),
         "sandbox withholds tools that touch the host, local_dev offers all, "
         "and off no workspace tools."},
     member<&sandbox_settings::mode>, TROUPE_FIELD(mode)},
    {key{"network", types::flag,
         "Whether commands reach the network. By default they do, except on "
         "sandlock."}
         .opt_in("remove it, or run on {0} or {1}"),
     member<&sandbox_settings::network>.safeguard(cuts_the_network),
     TROUPE_FIELD(network)},
    {key{"tools", types::shape("@workspace_tools"),
         "The workspace tools that agents are offered. By default all."},
     read_by(read_offered_tools).safeguard(narrows_the_tools),
     TROUPE_FIELD(tools)},
});

/// The `packages` mapping of `sandbox`. The public struct is `packages`.
template <class Given = void>
inline constexpr auto packages = make_table<sandbox_settings, Given>({
    {key{"apt", types::texts, "Debian packages. Containers only."}.opt_in(
         "apt would change the machine itself: remove it, or run on {0}"),
     member<&sandbox_settings::apt>, TROUPE_FIELD(apt)},
    {key{"pip", types::texts, "Python packages."},
     member<&sandbox_settings::pip>, TROUPE_FIELD(pip)},
    {key{"npm", types::texts, "Node.js packages."},
     member<&sandbox_settings::npm>, TROUPE_FIELD(npm)},
});

/// A step's name, and the keys that make it a compound step. The tables below
/// hold a step's other keys, in groups. The public structs are `task` and
/// `step_options`.
template <class Given = void>
inline constexpr auto step = make_table<no_target, Given>({
    {key{"name", types::text, "The output is kept as {{NAME_output}}."},
     own_reader, TROUPE_FIELD(name)},
    {key{
        "parallel",
        types::shape(R"({"type": ["array", "null"], "items": "@listed_step"})"),
        "Steps that start at once."}},
    {key{"loop", types::shape(R"({"allOf": ["@loop"]})"),
         "Runs a body once for each item."}},
    {key{"repeat", types::shape(R"({"allOf": ["@repeat"]})"),
         "Runs a body again and again, feeding each output to the next "
         "round."}},
    {key{"route",
         types::shape(R"({"type": ["object", "null"], "minProperties": 1, )"
                      R"("additionalProperties": "@steps"})"),
         "Maps labels to steps, and takes the label that the previous output "
         "mentions, else default."}},
    {key{"if",
         types::shape(R"({"allOf": ["@if"], "if": {"type": ["object", )"
                      R"("array"]}, "then": {"type": "object"}, "else": )"
                      R"("@empty"})"),
         "Runs then or else, by a condition."}},
    {key{"approve",
         types::shape(R"({"not": {"type": "array"}, "allOf": ["@approve"]})"),
         "Waits for a yes at the terminal, or --yes."}},
    {unsupported("output_pydantic")},
    {unsupported("callback")},
    {unsupported("python")},
    {unsupported("script")},
    {unsupported("judge")},
    {unsupported("workflow")},
});

/// The keys that say what a step does when it holds no other steps.
template <class Given = void>
inline constexpr auto leaf = make_table<no_target, Given>({
    {key{"agent", types::shape(R"({"if": "@empty", "else": "@text"})"),
         "The id of the agent to ask. Without one, a fresh assistant is "
         "asked."}},
    {key{"action", types::text,
         "The prompt. By default the previous output, else the input."}
         .also("description")
         .also("task")},
    {key{"run", types::text,
         "A shell command, run with no model. A non-zero exit fails the "
         "step."}},
    {key{"tool", types::shape(R"({"allOf": ["@text", "@any_tool"]})"),
         "A tool to call, with no model."}},
    {key{"include", types::shape("@include"), "Runs another workflow file."}},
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
         "A JSON Schema for the reply, which is parsed and stored as a "
         "value."},
     own_reader, TROUPE_FIELD(output_json)},
    {key{"tools", types::shape("@any_tools"),
         "Added to the agent's tools, for this step."}},
});

/// The keys of a `run` step.
template <class Given = void>
inline constexpr auto run = make_table<core::step, Given>({
    {key{"stdin", types::text, "The command's standard input."}},
});

/// The keys of a `tool` step.
template <class Given = void>
inline constexpr auto call = make_table<core::step, Given>({
    {key{"args", types::shape(R"({"type": ["object", "null"]})"),
         "The tool's arguments, by name."}},
});

/// The keys that govern the attempts of any step. Beside a `loop` or a
/// `repeat` whose body is plain keys, they apply to the body. The public
/// struct is `step_options`.
template <class Given = void>
inline constexpr auto attempts = make_table<core::step, Given>({
    {key{"guardrail", types::shape("@guardrail"),
         "A sentence by which a model judges the output. A rejection is "
         "retried."}
         .also("guardrails"),
     own_reader, TROUPE_FIELD(guardrail)},
    {key{"max_retries", types::whole_number(0),
         "Further attempts: by default 3 for a model request or a guardrail, "
         "and 0 for run and tool."},
     member<&core::step::policy, &step_policy::max_retries>,
     TROUPE_FIELD(max_retries)},
    {key{"retry_delay", types::number(0, 1e7),
         "Seconds between attempts. By default 1, 2, 4 and so on."},
     member<&core::step::policy, &step_policy::retry_delay>,
     TROUPE_FIELD(retry_delay)},
});

/// The other keys that any step takes. The public struct is `step_options`.
template <class Given = void>
inline constexpr auto common = make_table<core::step, Given>({
    {key{"condition", types::text,
         "If it is false, the step is skipped and the previous output stays."}
         .also("when"),
     own_reader, TROUPE_FIELD(condition)},
    {key{"skip_on_failure", types::flag,
         "A failure skips the step, and the run goes on."}
         .by_default("false"),
     member<&core::step::policy, &step_policy::skip_on_failure>,
     TROUPE_FIELD(skip_on_failure)},
    {key{"output_variable", types::trimmed_text,
         "A variable that keeps the output."},
     member<&core::step::output_variable>, TROUPE_FIELD(output_variable)},
    {key{"output_file", types::trimmed_text,
         "A file of the launch directory that the output replaces."},
     member<&core::step::policy, &step_policy::output_file>,
     TROUPE_FIELD(output_file)},
    {key{"description", types::anything,
         "Another name for action, and beside one a note for readers."}
         .hidden()
         .used_as(key_use::ignored)},
    {ignored("create_directory")},
    {ignored("async_execution")},
});

/// The keys that `parallel` and `loop` share. The public structs are
/// `parallel_options` and `loop_options`.
template <class Given = void>
inline constexpr auto fan_out = make_table<core::step, Given>({
    {key{"max_workers", types::count_or_template,
         "How many branches run at a time: a number, or a {{template}}."},
     own_reader, TROUPE_FIELD(max_workers)},
    {key{"on_failure", types::one_of("finish"),
         "finish lets the other branches end when one fails."},
     own_reader, TROUPE_FIELD(finish_on_failure)},
    {key{"workspace", types::one_of("shared private"),
         "private gives each branch its own copy, and merges them."}
         .by_default(R"("shared")"),
     own_reader, TROUPE_FIELD(private_workspaces)},
});

/// The keys that give a `loop` its items. The public struct is
/// `loop_options`.
template <class Given = void>
inline constexpr auto items = make_table<core::step, Given>({
    {key{"over", types::shape(R"({"not": {"type": "object"}})"),
         "The items: a list, or a variable's name."},
     own_reader, TROUPE_FIELD(over)},
    {key{"lines", types::text,
         "The items are the non-blank lines of this variable."},
     own_reader, TROUPE_FIELD(lines)},
    {key{"glob", types::text,
         "The items are the matching files of the workspace."},
     own_reader, TROUPE_FIELD(glob)},
    {key{"from_file", types::text,
         "The items are the non-blank lines of this file of the launch "
         "directory."},
     own_reader, TROUPE_FIELD(from_file)},
    {key{"from_csv", types::text,
         "The items are the rows of this file, each a mapping from the "
         "header's names."},
     own_reader, TROUPE_FIELD(from_csv)},
    {key{"var_name", types::trimmed_text, "The item's variable."}.by_default(
         R"("item")"),
     own_reader, TROUPE_FIELD(var_name)},
});

/// The keys that stand only inside `loop`, never beside it. The public struct
/// is `loop_options`.
template <class Given = void>
inline constexpr auto loop = make_table<core::step, Given>({
    {key{"parallel", types::flag, "Run the items at once, and not in turn."}
         .by_default("false"),
     own_reader, TROUPE_FIELD(parallel)},
});

/// The keys that `loop` and `repeat` share. The public structs are
/// `loop_options` and `repeat_options`.
template <class Given = void>
inline constexpr auto rounds = make_table<core::step, Given>({
    {key{"steps", types::shape("@steps"), "The body, as a list of steps."}},
    {key{"step", types::shape("@steps"),
         "The body, as one step or an agent's id."}
         .hidden()},
    {key{"until", types::text, "Stop when an output mentions this."},
     own_reader, TROUPE_FIELD(until)},
    {key{"max_iterations", types::count,
         "The most rounds: by default 5 for repeat, and every item for "
         "loop."},
     own_reader, TROUPE_FIELD(max_iterations)},
});

/// The keys of `repeat` alone. The public struct is `repeat_options`.
template <class Given = void>
inline constexpr auto repeat = make_table<core::step, Given>({
    {key{"until_run", types::text,
         "Stop when this command succeeds. What it prints feeds the next "
         "round."},
     own_reader, TROUPE_FIELD(until_run)},
    {key{"times", types::count, "Another name for max_iterations."}.hidden()},
});

/// The `if` mapping.
template <class Given = void>
inline constexpr auto if_else = make_table<core::step, Given>({
    {key{"condition", types::text, "Such as \"{{grade}} >= 7\"."}},
    {key{"then", types::shape("@steps"), "Run if the condition is true."}},
    {key{"else", types::shape("@steps"), "Run if the condition is false."}},
});

/// The mapping form of `approve`. The public struct is `approve_options`.
template <class Given = void>
inline constexpr auto approve = make_table<core::step, Given>({
    {key{"description", types::text, "The question."}.by_default(
        R"("Go on?")")},
    {key{"auto_approve", types::flag, "Go on without asking."}.by_default(
        "false")},
    {ignored("risk_level")},
});

/// The mapping form of `include`. The public struct is `include_options`.
template <class Given = void>
inline constexpr auto include = make_table<core::step, Given>({
    {key{"recipe", types::text,
         "A YAML file, or a folder with agents.yaml or workflow.yaml."}},
    {key{"input", types::text, "Its input. By default the previous output."},
     own_reader, TROUPE_FIELD(input)},
    {key{"variables", types::shape(R"({"type": ["object", "null"]})"),
         "Values that beat its own and its parent's."},
     own_reader, TROUPE_FIELD(variables)},
});

/// A command under the top-level `tools`. The public struct is `tool_spec`.
template <class Given = void>
inline constexpr auto tool = make_table<no_target, Given>({
    {key{"run", types::text,
         "The shell command. A {{parameter}} reaches it as data, never as "
         "syntax."}},
    {key{"stdin", types::text, "The command's standard input."}},
    {key{"description", types::text, "What the model is told of the tool."},
     own_reader, TROUPE_FIELD(description)},
    {key{"parameters", types::shape("@parameters"),
         "A JSON Schema of an object, a list of names, or a mapping of each "
         "name to a type, a description or a schema."},
     own_reader, TROUPE_FIELD(parameters)},
    {key{"timeout", types::seconds,
         "Seconds, in place of the sandbox's timeout."},
     own_reader, TROUPE_FIELD(timeout)},
    {key{"touches_host", types::flag, "Withhold it under mode: sandbox."}
         .by_default("false"),
     own_reader, TROUPE_FIELD(touches_host)},
});

/// A server under `mcp`. The public struct is `mcp_server`.
template <class Given = void>
inline constexpr auto mcp = make_table<mcp_settings, Given>({
    {key{"touches_host", types::flag, "Withhold its tools under mode: sandbox."}
         .by_default("false"),
     own_reader, TROUPE_FIELD(touches_host)},
    {key{"command",
         types::shape(R"({"not": {"type": "object"}, "allOf": ["@words"]})"),
         "For stdio: a list of words, or one line that is split at spaces. "
         "No shell reads it."},
     own_reader, TROUPE_FIELD(command)},
    {key{"args",
         types::shape(R"({"not": {"type": "object"}, "allOf": ["@words"]})"),
         "More words of the command."}},
    {key{"url", types::trimmed_text,
         "For streamable HTTP: the server's address."},
     member<&mcp_settings::url>, TROUPE_FIELD(url)},
    {key{"cwd", types::text,
         "Where the command starts. By default the launch directory."},
     member<&mcp_settings::directory>, TROUPE_FIELD(cwd)},
    {key{"timeout", types::seconds,
         "Seconds for its start, each page of its list and each call."}
         .by_default("120"),
     member<&mcp_settings::timeout>, TROUPE_FIELD(timeout)},
    {key{"env", types::shape("@env"),
         "Variables for the command. ${NAME} reads one of the host's."},
     member<&mcp_settings::env>, TROUPE_FIELD(env)},
    {key{"headers", types::pairs,
         "Headers for the url. ${NAME} reads a variable of the host."},
     member<&mcp_settings::headers>, TROUPE_FIELD(headers)},
    {key{"type", types::one_of("stdio http streamable-http"),
         "Changes nothing: command or url decides."}
         .also("transport")
         .hidden()},
    {key{"tools",
         types::shape(
             R"({"allOf": ["@binding_name", "@words", {"items": )"
             R"("@binding_name"}], "propertyNames": "@binding_name"})"),
         "Names to bind one by one: a list, or a mapping of your name to the "
         "server's."},
     own_reader, TROUPE_FIELD(tools)},
    {ignored("description")},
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
} // namespace keys_of
} // namespace troupe::core::config
