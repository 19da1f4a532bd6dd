// The `execute_command` tool.

#include <fmt/format.h>

#include "messages/text/command_text.hpp"
#include "providers/tools/checked_tool.hpp"
#include "providers/tools/workspace_tools.hpp"

namespace troupe::core {
namespace {

constexpr std::chrono::milliseconds longest_timeout = std::chrono::hours{1};

class execute_command final : public checked_tool {
public:
  execute_command()
      : checked_tool(
            {.name = "execute_command",
             .description =
                 "Run a shell command in the workspace and get its "
                 "standard output, then its standard error. Each call is a new "
                 "shell with no input. Processes put in the background keep "
                 "running."},
            {{"command", parameter::type::text,
              "For POSIX sh, unless you were told of another shell."},
             {"timeout", parameter::type::seconds,
              "Seconds after which it is killed, at most 3600.", false}}) {}

private:
  sandbox_call plan_checked(const value& arguments,
                            const tool_session& session) const override {
    auto limit = static_cast<double>(session.command_timeout.count());
    if (const auto asked = number(arguments, "timeout"))
      limit = std::min(*asked * 1000,
                       std::max<double>(limit, longest_timeout.count()));
    return run_command{.script = text(arguments, "command"),
                       .time_limit_ms = static_cast<std::uint64_t>(limit),
                       .keep_out = shown_bytes,
                       .keep_err = shown_bytes,
                       .for_model = !session.verbatim};
  }

  tool_result present(const value&, sandbox_answer answer,
                      tool_session&) const override {
    return as_tool_result(std::get<command_outcome>(answer));
  }
};

} // namespace

std::shared_ptr<const tool> command_tool() {
  return std::make_shared<execute_command>();
}

} // namespace troupe::core
