// The public calls that run commands.

#include "messages/text/command_text.hpp"
#include "providers/guest/output_capture.hpp"
#include "runtime/api/sandbox_operations.hpp"

namespace troupe {
namespace {

using core::private_access;
using process_ptr = std::shared_ptr<private_access::process_parts>;

/// A command that may print more is streamed, so that no frame is large.
constexpr std::uint64_t usual_max_output = 16U << 20U;

core::result<core::run_command> as_call(command given, duration usual_timeout) {
  if (!given.words.empty() && !given.script.empty())
    return core::fail_as(EINVAL,
                         "a command has 'words' or a 'script', not both");
  const auto timeout = given.timeout.value_or(usual_timeout).count();
  if (timeout <= 0)
    return core::fail_as(EINVAL, "a command's timeout must be above 0");
  const bool has_words = !given.words.empty();
  core::run_command call{
      .script = has_words ? std::string{core::runs_its_arguments}
                          : std::move(given.script),
      .arguments = std::move(given.words),
      .input = std::move(given.input),
      .time_limit_ms =
          std::min(static_cast<std::uint64_t>(timeout), core::no_time_limit_ms),
      .cwd = std::move(given.cwd),
      .shell = has_words ? "/bin/sh" : "",
      .is_direct = true,
      .user = std::move(given.user)};
  for (const auto& [name, content] : given.env) {
    if (name.empty() || name.find('=') != std::string::npos)
      return core::fail_as(EINVAL,
                           fmt::format("'{}' cannot name a variable", name));
    call.environment.push_back(fmt::format("{}={}", name, content));
  }
  return call;
}

execution as_execution(core::command_outcome ended) {
  const auto& how = ended.how;
  return {core::exit_status_of(ended),
          std::move(ended.out.head.append(ended.out.tail)),
          std::move(ended.err.head.append(ended.err.tail)),
          how == core::ending::exited      ? ending::exited
          : how == core::ending::signalled ? ending::signalled
          : how == core::ending::timed_out ? ending::timed_out
                                           : ending::out_of_memory,
          ended.out.left_out,
          ended.err.left_out};
}

/// The output of an `exec` that is too large for one call.
struct gathered_output {
  process_ptr running;
  core::guest::output_capture out;
  core::guest::output_capture err;
};

void gather(const operation& on, const std::shared_ptr<gathered_output>& into) {
  into->running->read(on.chain, [on, into](auto next) {
    if (!next) {
      into->running.reset();
      return on.fail(std::move(next.error()));
    }
    into->out.append(next->out);
    into->err.append(next->err);
    if (!next->ended)
      return gather(on, into);
    next->ended->out = into->out.take();
    next->ended->err = into->err.take();
    on.succeed(as_execution(std::move(*next->ended)));
  });
}

/// Gives null, and fails the call, unless the process is of the call's sandbox.
process_ptr process_of(const operation& on, const process& given) {
  const auto& found = private_access::parts(given);
  if (found && found->port() == on.chain->port)
    return found;
  on.finish(core::fail_as(EINVAL, "the process is not one of this sandbox's"));
  return nullptr;
}

} // namespace

void perform(const operation& on, calls::exec call) {
  const auto& settings = on.instance->lineage->spec.settings;
  const auto in_one_call =
      std::min<std::uint64_t>(usual_max_output, settings.payload_limit() / 2);
  const auto keep = call.command.max_output.value_or(in_one_call) / 2 * 2;
  auto made = as_call(std::move(call.command), settings.timeout);
  if (!made)
    return on.fail(std::move(made.error()));
  if (keep <= in_one_call && made->input.size() <= core::largest_piece) {
    made->keep_out = made->keep_err = keep;
    return on.chain->call(
        std::move(*made), [finish = on.finish](core::sandbox_reply reply) {
          finish(std::move(reply).map([](core::sandbox_answer ended) {
            return calls::any_answer{as_execution(
                std::get<core::command_outcome>(std::move(ended)))};
          }));
        });
  }
  made->takes_a_turn = true;
  auto input = std::exchange(made->input, {});
  const auto running = std::make_shared<private_access::process_parts>(
      on.instance, std::move(*made));
  // A command need not read its input, and any other failure fails a read too.
  running->write(std::make_shared<core::call_chain>(on.instance),
                 std::move(input), true, [](const auto&) {});
  using capture = core::guest::output_capture;
  gather(on, std::make_shared<gathered_output>(
                 gathered_output{running, capture{keep}, capture{keep}}));
}

void perform(const operation& on, calls::spawn call) {
  auto made =
      call.command.input.empty()
          ? as_call(std::move(call.command), no_timeout)
          : core::fail_as(EINVAL, "a process takes its input by 'write'");
  if (!made)
    return on.fail(std::move(made.error()));
  if (const auto size = call.terminal)
    made->terminal = {std::max<std::uint16_t>(size->rows, 1), size->columns};
  process started;
  const auto& running = private_access::parts(started) =
      std::make_shared<private_access::process_parts>(on.instance,
                                                      std::move(*made));
  running->confirm(on.chain, [finish = on.finish, started](const auto& done) {
    finish(done.map([&] { return calls::any_answer{started}; }));
  });
}

void perform(const operation& on, calls::write call) {
  if (const auto running = process_of(on, call.to))
    running->write(on.chain, std::move(call.bytes), call.closes_input,
                   on.finisher());
}

void perform(const operation& on, calls::read call) {
  if (const auto running = process_of(on, call.from))
    running->read(on.chain, [finish = on.finish](auto next) {
      if (!next)
        return finish(core::fail(std::move(next.error())));
      process_output got{std::move(next->out), std::move(next->err)};
      if (next->ended)
        got.ended = as_execution(std::move(*next->ended));
      finish(std::move(got));
    });
}

void perform(const operation& on, calls::signal call) {
  if (call.number <= 0 || call.number > 64)
    return on.finish(
        core::fail_as(EINVAL, "a signal's number is from 1 to 64"));
  if (const auto running = process_of(on, call.to))
    running->tell(
        on.chain,
        {.does = core::use_stream::action::signal, .signal = call.number},
        on.finisher());
}

void perform(const operation& on, calls::resize call) {
  if (const auto running = process_of(on, call.of))
    running->tell(on.chain,
                  {.does = core::use_stream::action::resize,
                   .size = {call.size.rows, call.size.columns}},
                  on.finisher());
}

} // namespace troupe
