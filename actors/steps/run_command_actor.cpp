#include <fmt/format.h>

#include "actors/base/step_actor.hpp"
#include "messages/text/command_text.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

/// Linux refuses to start a program with a longer variable, name included.
constexpr std::size_t longest_variable = 127 * 1024;

/// Returns the status that a shell would give, or empty text after a timeout.
value status_or_nothing(const command_outcome& outcome) {
  if (outcome.how == ending::timed_out)
    return "";
  return exit_status_of(outcome);
}

/// The `run` step: runs a command that the workflow's author wrote, with no
/// model.
class run_command_actor final : public step_actor {
public:
  using step_actor::step_actor;

private:
  /// The step's checkpoint holds the command's output, or what a failed
  /// `until_run` check printed, or `false` after any other failure.
  void begin() override {
    const auto before = checkpoints().lookup(checkpoint_names::result);
    if (before == interrupted_call())
      warn_of_rerun();
    else if (before && !before->is_boolean())
      return finish_restored(outcome_in(before));
    const auto& run = kind<steps::run>();
    auto command = run.command.render(context(), warnings());
    if (!command)
      return fail_step(command.error());
    command->input = run.input.render(context(), warnings());
    command->cwd = run.cwd.render(context(), warnings());
    for (const auto& [name, written] : run.env) {
      auto text = written.render(context(), warnings());
      if (text.size() > longest_variable || text.find('\0') != text.npos)
        return fail_step(
            {.message = fmt::format("its variable {} is over 127 KiB, or holds "
                                    "a NUL byte; pass it through stdin",
                                    name)});
      command->environment.push_back(fmt::format("{}={}", name, text));
    }
    const auto limits = new_tool_session();
    if (command->input.size() > limits.payload_limit)
      return refuse_size("stdin");
    command->time_limit_ms = static_cast<std::uint64_t>(
        definition().policy.timeout.value_or(limits.command_timeout).count());
    command->keep_out = run.probes ? shown_bytes : limits.payload_limit;
    command->keep_err = shown_bytes;
    publish_briefing(share(run.command.described(*command)));
    run.secrets.add_to(*command, limits);
    call_sandbox(std::move(*command), checkpoint_names::result);
  }

  static step_outcome outcome_in(const shared_value& checkpoint) {
    if (checkpoint->is_string())
      return step_outcome::of(step_output::of(checkpoint));
    return {.state = status::skipped,
            .output =
                step_output::of(share(text_field(*checkpoint, "complaint")))};
  }

  void end_with(const shared_value& checkpoint) {
    checkpoints().record(checkpoint_names::result, checkpoint);
    finish(outcome_in(checkpoint));
  }

  void on_call(request_id, sandbox_reply reply) override {
    const auto* ended = reply ? &std::get<command_outcome>(*reply) : nullptr;
    if (ended ? !kind<steps::run>().probes &&
                    (!succeeded(*ended) || ended->out.left_out > 0)
              : reply.error().kind == fault::refused)
      checkpoints().record(checkpoint_names::result, share(false));
    if (!reply)
      return fail_step(reply.error());
    auto& outcome = std::get<command_outcome>(*reply);
    if (kind<steps::run>().probes)
      return report(outcome);
    if (!succeeded(outcome))
      return fail_with(outcome);
    if (outcome.out.left_out > 0)
      return refuse_size("output");
    auto& text = outcome.out.head.append(outcome.out.tail);
    text.erase(text.find_last_not_of('\n') + 1);
    end_with(share(std::move(text)));
  }

  void refuse_size(std::string_view what) {
    fail_step({.message = fmt::format(
                   "its {} is over the limit of {}; use a file instead", what,
                   in_mebibytes(new_tool_session().payload_limit))});
  }

  void fail_with(const command_outcome& outcome) {
    // The step's own timeout covers all of its attempts, so none is left.
    const bool is_out_of_time =
        outcome.how == ending::timed_out && definition().policy.timeout;
    auto why = (is_out_of_time ? "it passed its timeout, and " : "") +
               describe_ending(outcome);
    // Many programs, test runners among them, report errors on standard output.
    const char* separator = ": ";
    for (const auto* stream : {&outcome.err, &outcome.out})
      if (const auto printed = readable_output(*stream, {}, 4096);
          !trim(printed).empty())
        why.append(std::exchange(separator, "\nstandard output: "))
            .append(trim(printed));
    auto failed = step_outcome::failure(with_step_path(
        {is_out_of_time ? fault::refused : fault::transient, std::move(why)}));
    auto printed = readable_output(outcome.out, outcome.err, shown_bytes);
    printed.erase(printed.find_last_not_of('\n') + 1);
    failed.failed_command = share(
        {{"exit", status_or_nothing(outcome)}, {"output", std::move(printed)}});
    finish(std::move(failed));
  }

  void report(const command_outcome& outcome) {
    auto printed = readable_output(outcome.out, outcome.err, shown_bytes);
    printed.erase(printed.find_last_not_of('\n') + 1);
    if (!succeeded(outcome) &&
        (printed.empty() || outcome.how != ending::exited))
      printed += fmt::format("{}({})", printed.empty() ? "" : "\n",
                             describe_ending(outcome));
    if (succeeded(outcome))
      return end_with(share(std::move(printed)));
    end_with(share({{"complaint", std::move(printed)}}));
  }
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::run&) {
  return spawn_as<run_command_actor>(system, std::move(setup));
}

} // namespace troupe::core
