#include <fmt/format.h>

#include "actors/agent/tool_user.hpp"

namespace troupe::core {
namespace {

/// Calls one tool with the author's own arguments, and fails if it does.
class use_tool_actor final : public tool_user {
public:
  using tool_user::tool_user;

private:
  const steps::use_tool& written() const { return kind<steps::use_tool>(); }

  void begin() override {
    const auto before = checkpoints().lookup(checkpoint_);
    if (before == interrupted_call())
      warn_of_a_second_run();
    else if (before && field(*before, "failed") == false)
      return finish_as_before(step_outcome::of(
          step_output::of(share(text_field(*before, "result")))));
    gather_tools();
  }

  void on_tools() override {
    const auto& name = written().tool.name;
    const auto* used = tool_named(name);
    if (used == nullptr)
      return fail_step({.message = fmt::format(
                            "'{}' is an MCP server, and has no tool of that "
                            "name: list the tool under the server's 'tools'",
                            name)});
    auto arguments =
        share(render_all(*written().arguments, context(), warnings()));
    brief(arguments);
    publish(events::tool_started{"", name, arguments});
    if (used->server != nullptr)
      return send_call(0, *used, std::move(arguments), checkpoint_);
    auto call = plan_of(*used->in_sandbox, *arguments);
    if (!call)
      return fail_step(call.error());
    send_call(0, *used, std::move(arguments), std::move(*call), checkpoint_);
  }

  result<sandbox_call> plan_of(const tool& used, const value& arguments) {
    auto call = used.plan(arguments, session());
    if (!call || !written().command ||
        &used != find_tool(*plan().catalogue, "execute_command"))
      return call;
    // As in a `run:` step, a value reaches the shell as data.
    return written().command->render(context(), warnings()).map([&](auto safe) {
      auto& command = std::get<run_command>(*call);
      command.script = std::move(safe.script);
      command.arguments = std::move(safe.arguments);
      return std::move(*call);
    });
  }

  void on_result(std::size_t, tool_result shown) override {
    const auto text = share(std::move(shown.text));
    publish(events::tool_finished{"", text, shown.failed, checkpoint_});
    if (shown.failed)
      return fail_step({fault::transient, text_of(text)});
    finish(step_outcome::of(step_output::of(text)));
  }

  const std::string checkpoint_{checkpoint_names::result};
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::use_tool&) {
  return spawn_as<use_tool_actor>(system, std::move(setup));
}

} // namespace troupe::core
