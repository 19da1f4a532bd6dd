#include <fmt/format.h>

#include "actors/agent/tool_set.hpp"

namespace troupe::core {
namespace {

/// The `tool` step: calls one tool with arguments that the workflow's author
/// wrote, and fails if the tool fails.
class use_tool_actor final : public step_actor {
public:
  using step_actor::step_actor;

private:
  const steps::use_tool& written() const { return kind<steps::use_tool>(); }

  void begin() override {
    const auto before = checkpoints().lookup(checkpoint_);
    if (before == interrupted_call())
      warn_of_rerun();
    else if (before && field(*before, "failed") == false)
      return finish_restored(step_outcome::of(
          step_output::of(share(text_field(*before, "result")))));
    tools_.gather([this] { call_tool(); });
  }

  void call_tool() {
    const auto& name = written().tool.name;
    const auto* used = tools_.find(name);
    if (used == nullptr)
      return fail_step({.message = fmt::format(
                            "'{}' is an MCP server, and has no tool of that "
                            "name: list the tool under the server's 'tools'",
                            name)});
    auto arguments =
        share(render_all(*written().arguments, context(), warnings()));
    publish_briefing(arguments);
    publish(events::tool_started{"", name, arguments});
    const auto then = [this](tool_result shown) {
      on_result(std::move(shown));
    };
    if (used->server != nullptr)
      return tools_.send_to_server(*used, std::move(arguments), checkpoint_,
                                   then);
    auto call = plan_of(*used, *arguments);
    if (!call)
      return fail_step(call.error());
    tools_.send_to_sandbox(*used, std::move(arguments), std::move(*call),
                           checkpoint_, then);
  }

  result<sandbox_call> plan_of(const offered_tool& used,
                               const value& arguments) {
    auto call = tools_.plan_call(used, arguments);
    if (!call || !written().command ||
        used.in_sandbox != find_tool(*plan().catalogue, "execute_command"))
      return call;
    // As in a `run:` step, a value reaches the shell as data.
    return written().command->render(context(), warnings()).map([&](auto safe) {
      auto& command = std::get<run_command>(*call);
      command.script = std::move(safe.script);
      command.arguments = std::move(safe.arguments);
      return std::move(*call);
    });
  }

  void on_call(request_id id, sandbox_reply reply) override {
    tools_.on_sandbox_reply(id, std::move(reply));
  }

  void on_result(tool_result shown) {
    const auto text = share(std::move(shown.text));
    publish(events::tool_finished{"", text, shown.failed, checkpoint_});
    if (shown.failed)
      return fail_step({fault::transient, text_of(text)});
    finish(step_outcome::of(step_output::of(text)));
  }

  tool_set tools_{*this};
  const std::string checkpoint_{checkpoint_names::result};
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::use_tool&) {
  return spawn_as<use_tool_actor>(system, std::move(setup));
}

} // namespace troupe::core
