// The `execute_command` tool.

#include <fmt/format.h>

#include "messages/text/command_text.hpp"
#include "providers/tools/checked_tool.hpp"
#include "providers/tools/workspace_tools.hpp"

namespace troupe::core {
namespace {

constexpr std::chrono::milliseconds longest_timeout = std::chrono::hours{1};

std::vector<parameter> parameters_of_a_command(bool is_for_clients) {
  std::vector<parameter> all{
      {"command", parameter::type::text,
       "For POSIX sh, unless you were told of another shell."},
      {"timeout", parameter::type::seconds,
       "Seconds after which it is killed, at most 3600.", false}};
  if (is_for_clients)
    all.insert(all.end(),
               {{"stdin", parameter::type::text, "Its standard input.", false},
                {"cwd", parameter::type::text,
                 "The folder of the workspace to run in.", false},
                {"env", parameter::type::texts,
                 "Variables for this command alone.", false}});
  return all;
}

class execute_command final : public checked_tool {
public:
  explicit execute_command(bool is_for_clients)
      : checked_tool(
            {.name = "execute_command",
             .description = fmt::format(
                 "Run a shell command in the workspace and get its "
                 "standard output, then its standard error. Each call is a new "
                 "shell{}. Processes put in the background keep "
                 "running.",
                 is_for_clients ? "" : " with no input")},
            parameters_of_a_command(is_for_clients)),
        is_for_clients_(is_for_clients) {}

private:
  sandbox_call plan_checked(const value& arguments,
                            const tool_session& session) const override {
    auto limit = static_cast<double>(session.command_timeout.count());
    if (const auto asked = number(arguments, "timeout"))
      limit = std::min(*asked * 1000,
                       std::max<double>(limit, longest_timeout.count()));
    run_command call{.script = text(arguments, "command"),
                     .time_limit_ms = static_cast<std::uint64_t>(limit),
                     .keep_out = shown_bytes,
                     .keep_err = shown_bytes,
                     .for_model = !session.verbatim};
    if (!is_for_clients_)
      return call;
    call.input = text(arguments, "stdin");
    call.cwd = text(arguments, "cwd");
    for (const auto& each : field(arguments, "env").items())
      call.environment.push_back(each.key() + "=" + to_text(each.value()));
    return call;
  }

  tool_result present(const value&, sandbox_answer answer,
                      tool_session&) const override {
    const auto& ended = std::get<command_outcome>(answer);
    auto shown = as_tool_result(ended);
    if (is_for_clients_)
      shown.data =
          share(value{{"exit_status", exit_status_of(ended)},
                      {"stdout", readable_output(ended.out, {}, shown_bytes)},
                      {"stderr", readable_output(ended.err, {}, shown_bytes)},
                      {"stdout_truncated", ended.out.left_out > 0},
                      {"stderr_truncated", ended.err.left_out > 0},
                      {"timed_out", ended.how == ending::timed_out}});
    return shown;
  }

  bool is_for_clients_;
};

} // namespace

std::shared_ptr<const tool> command_tool() {
  return std::make_shared<execute_command>(false);
}

std::shared_ptr<const tool> command_tool_for_clients() {
  return std::make_shared<execute_command>(true);
}

} // namespace troupe::core
