#include "actors/step_actor.hpp"
#include "actors/tool_calls.hpp"

namespace troupe {
namespace {

/// Calls one tool with the author's own arguments, and fails if it does.
class use_tool_actor final : public step_actor {
public:
  using step_actor::step_actor;

private:
  const tool& used() const { return *access()->tools.front(); }

  void begin() override {
    const auto& written = kind<steps::use_tool>();
    arguments_ = share(render_all(*written.arguments, context(), warnings()));
    session_ = new_tool_session();
    auto call = used().plan(*arguments_, session_);
    if (!call)
      return fail_step(call.error());
    // As in a `run:` step, a value reaches the shell as data.
    if (auto* command = std::get_if<run_command>(&*call);
        command != nullptr && written.command) {
      auto safe = written.command->render(context(), warnings());
      if (!safe)
        return fail_step(safe.error());
      command->script = std::move(safe->script);
      command->arguments = std::move(safe->arguments);
    }
    publish(events::tool_started{"", used().spec().name, arguments_});
    call_sandbox(std::move(*call));
  }

  void on_call(ticket, sandbox_reply reply) override {
    auto shown = result_of(used(), *arguments_, std::move(reply), session_);
    if (!shown)
      return fail_step(shown.error());
    const auto text = share(std::move(shown->text));
    publish(events::tool_finished{"", text, shown->failed});
    if (shown->failed)
      return fail_step({fault::transient, text_of(text)});
    finish(step_outcome::of(step_output::of(text)));
  }

  shared_value arguments_;
  tool_session session_;
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::use_tool&) {
  return spawn_as<use_tool_actor>(system, std::move(setup));
}

} // namespace troupe
