#pragma once

// The keys that bind commands and MCP servers as tools.

#include "config/key_table.hpp"
#include "flows/step.hpp"

namespace troupe::core::config::keys_of {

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
    {key{"secrets", types::shape("@env"),
         "Variables for this command alone, as NAME: ${HOST_NAME}. Their "
         "values "
         "are masked in all that is stored or sent to a model."},
     own_reader, TROUPE_FIELD(secrets)},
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

} // namespace troupe::core::config::keys_of
