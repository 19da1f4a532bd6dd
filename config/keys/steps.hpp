#pragma once

// The keys of steps.

#include "config/key_table.hpp"
#include "flows/step.hpp"

namespace troupe::core::config::keys_of {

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

/// The keys of a `run` step. The public struct is `command_options`.
template <class Given = void>
inline constexpr auto run = make_table<core::step, Given>({
    {key{"stdin", types::text, "The command's standard input."}},
    {key{"cwd", types::text,
         "The folder of the workspace in which the command starts."},
     own_reader, TROUPE_FIELD(cwd)},
    {key{"env", types::shape("@env"),
         "More variables for this command. Their values are templates."},
     own_reader, TROUPE_FIELD(env)},
    {key{"secrets", types::shape("@env"),
         "Variables for this command alone, as NAME: ${HOST_NAME}. Their "
         "values "
         "are masked in all that is stored or sent to a model."},
     own_reader, TROUPE_FIELD(secrets)},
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
    {key{"timeout", types::seconds,
         "Seconds for the step, its retries included."},
     member<&core::step::policy, &step_policy::timeout>, TROUPE_FIELD(timeout)},
    {key{"on_error", types::shape("@steps"),
         "Run if the step fails. They see {{error.message}}, {{error.exit}} "
         "and {{error.output}}, and their output becomes the step's."},
     own_reader, TROUPE_FIELD(on_error)},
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
    {key{"finally", types::shape("@steps"),
         "Run after the step, even if it fails or is cancelled."},
     own_reader, TROUPE_FIELD(finally)},
    {key{"depends_on", types::texts,
         "In a parallel: the names of the branches that must end before this "
         "one starts."},
     own_reader, TROUPE_FIELD(depends_on)},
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
    {key{"on_failure", types::one_of("continue finish"),
         "Both let the other branches end when one fails. With continue the "
         "step then succeeds, and with finish it fails."},
     own_reader, TROUPE_FIELD(finish_on_failure)},
    {key{"workspace", types::one_of("shared private"),
         "private gives each branch its own copy, and merges them."}
         .by_default(R"("shared")"),
     own_reader, TROUPE_FIELD(private_workspaces)},
    {key{"max_failures",
         types::shape(
             R"({"anyOf": [{"allOf": ["@whole_number"], "minimum": 0}, )"
             R"({"type": "string", "pattern": )"
             R"("^\\s*(100|\\d?\\d(\\.\\d+)?)\\s*%\\s*$"}]})"),
         "How many branches may fail before the step is stopped: a count, or a "
         "percentage such as 5%."},
     own_reader, TROUPE_FIELD(max_failures)},
    {key{"results", types::trimmed_text,
         "A file of the launch directory that gets a record as each branch "
         "ends: JSON Lines, or a table if it ends in .csv."},
     own_reader, TROUPE_FIELD(results)},
    {key{"merge", types::one_of("all none best"),
         "Which private branches are merged. With best, the one with the "
         "highest score, whose output is the step's."}
         .by_default(R"("all")"),
     own_reader, TROUPE_FIELD(merge)},
    {key{"score", types::text,
         "For merge: best, a template that gives a branch's number. By default "
         "its output."},
     own_reader, TROUPE_FIELD(score)},
    {key{"sandbox", types::shape(R"({"allOf": ["@sandbox"]})"),
         "Gives each branch a sandbox of its own, with these settings over the "
         "workflow's. Nothing is merged."},
     own_reader, TROUPE_FIELD(sandbox)},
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

} // namespace troupe::core::config::keys_of
