// The `start_process` and `process` tools.

#include <fmt/format.h>

#include "providers/tools/checked_tool.hpp"
#include "providers/tools/workspace_tools.hpp"

namespace troupe::core {
namespace {

constexpr double longest_wait_in_seconds = 3600;

/// That a process has ended, however it did, is news and not a failure of the
/// call.
tool_result describe_process(const process_report& report) {
  const auto& outcome = report.so_far;
  auto shown =
      readable_output(outcome.out, {}, shown_bytes, outcome.kept_output);
  const auto* none = shown.empty() ? "; no new output" : "";
  if (!shown.empty() && !shown.ends_with('\n'))
    shown += '\n';
  return {report.is_running ? fmt::format("{}[still running{}]", shown, none)
                            : fmt::format("{}[ended: {}{}]", shown,
                                          describe_ending(outcome), none)};
}

class start_process_tool final : public checked_tool {
public:
  start_process_tool()
      : checked_tool(
            {.name = "start_process",
             .description = "Start a server, a REPL or a shell that keeps "
                            "running. The tool `process` then reads and "
                            "writes it.",
             .yields_its_name = true},
            {{"command", parameter::type::text, "A shell command."},
             {"name", parameter::type::text, "A name for it."},
             {"tty", parameter::type::flag, "Give it a terminal.", false}}) {}

private:
  sandbox_call plan_checked(const value& arguments,
                            const tool_session&) const override {
    return start_process{.name = text(arguments, "name"),
                         .script = text(arguments, "command"),
                         .has_terminal = flag(arguments, "tty"),
                         .keep = shown_bytes};
  }

  tool_result present(const value&, sandbox_answer answer,
                      tool_session&) const override {
    return describe_process(std::get<process_report>(answer));
  }
};

class process_tool final : public checked_tool {
public:
  process_tool()
      : checked_tool(
            {.name = "process",
             .description = "Get a started process's new output, type into "
                            "it, or stop it.",
             .yields_its_name = true},
            {{"name", parameter::type::text, "Its name."},
             {"input", parameter::type::text,
              "Sent as it is, so end a line with a newline.", false},
             {"wait", parameter::type::pause,
              "Seconds to wait, unless it ends. By default, until its output "
              "pauses.",
              false},
             {"stop", parameter::type::flag, "End it.", false}}) {}

private:
  sandbox_call plan_checked(const value& arguments,
                            const tool_session&) const override {
    use_process call{.name = text(arguments, "name"),
                     .input = text(arguments, "input"),
                     .stops = flag(arguments, "stop")};
    if (const auto wait = number(arguments, "wait"))
      call.wait_ms = static_cast<std::uint64_t>(
          std::min(*wait, longest_wait_in_seconds) * 1000);
    return call;
  }

  tool_result present(const value&, sandbox_answer answer,
                      tool_session&) const override {
    return describe_process(std::get<process_report>(answer));
  }
};

} // namespace

std::vector<std::shared_ptr<const tool>> process_tools() {
  return {std::make_shared<start_process_tool>(),
          std::make_shared<process_tool>()};
}

} // namespace troupe::core
