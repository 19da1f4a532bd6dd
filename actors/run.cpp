#include <fmt/format.h>

#include "actors/step_actor.hpp"
#include "messages/values/command_text.hpp"
#include "messages/values/text.hpp"
#include "providers/tools/workspace_tools.hpp"

namespace troupe {
namespace {

/// Runs the author's own command, with no model.
class run_actor final : public step_actor {
public:
  using step_actor::step_actor;

private:
  void begin() override {
    const auto& run = kind<steps::run>();
    auto command = run.command.render(context(), warnings());
    if (!command)
      return fail_step(command.error());
    command->input = run.input.render(context(), warnings());
    if (command->input.size() > largest_payload)
      return fail_step({.message = "its stdin is over the limit of 64 MiB"});
    command->time_limit_ms =
        static_cast<std::uint64_t>(new_tool_session().command_timeout.count());
    command->keep_out = run.probes ? shown_bytes : largest_payload;
    command->keep_err = shown_bytes;
    call_sandbox(std::move(*command));
  }

  void on_call(ticket, sandbox_reply reply) override {
    if (!reply)
      return fail_step(reply.error());
    auto& outcome = std::get<command_outcome>(*reply);
    if (kind<steps::run>().probes)
      return report(outcome);
    if (!succeeded(outcome))
      return fail_with(outcome);
    if (outcome.out.left_out > 0)
      return fail_step({.message = "its output is over the limit of 64 MiB; "
                                   "write it to a file instead"});
    auto& text = outcome.out.head.append(outcome.out.tail);
    text.erase(text.find_last_not_of('\n') + 1);
    finish(step_outcome::of(step_output::of(share(std::move(text)))));
  }

  void fail_with(const command_outcome& outcome) {
    // Many programs, test runners among them, complain on standard output.
    const auto& said = outcome.err.head.empty() ? outcome.out : outcome.err;
    const auto printed = readable_output(said, {}, 4096);
    fail_step({fault::transient,
               fmt::format("{}{}{}", describe_ending(outcome),
                           trim(printed).empty() ? "" : ": ", trim(printed))});
  }

  void report(const command_outcome& outcome) {
    auto printed = readable_output(outcome.out, outcome.err, shown_bytes);
    printed.erase(printed.find_last_not_of('\n') + 1);
    if (!succeeded(outcome) &&
        (printed.empty() || outcome.how != ending::exited))
      printed += fmt::format("{}({})", printed.empty() ? "" : "\n",
                             describe_ending(outcome));
    finish({.state = succeeded(outcome) ? status::succeeded : status::skipped,
            .output = step_output::of(share(std::move(printed)))});
  }
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::run&) {
  return spawn_as<run_actor>(system, std::move(setup));
}

} // namespace troupe
