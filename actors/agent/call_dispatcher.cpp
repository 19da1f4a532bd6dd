#include "actors/agent/call_dispatcher.hpp"

#include <fmt/format.h>

#include "actors/agent/approval_requests.hpp"
#include "actors/agent/replay.hpp"
#include "messages/text/text.hpp"
#include "messages/values/stored_images.hpp"

namespace troupe::core {

const offered_tool* call_dispatcher::tool_for(const tool_call& call) const {
  return step().kind<steps::ask>().agent->choice == tool_choice::none
             ? nullptr
             : tools_.find(call.name);
}

std::uint8_t call_dispatcher::group_of(const tool_call& call) const {
  const auto* used = tool_for(call);
  if (used == nullptr)
    return 0;
  return used->delegates() ? 2 : used->spec->only_reads ? 1 : 0;
}

void call_dispatcher::dispatch(const model_reply& reply, std::size_t turn,
                               std::size_t index, result_handler then) {
  auto checkpoint = checkpoint_names::call(turn, index);
  const auto restored = step().checkpoints().lookup(checkpoint);
  if (restored && restored != interrupted_call())
    return settle({index, share(text_field(*restored, "result")),
                   field(*restored, "failed") == true,
                   stored_images(field(*restored, "images"),
                                 *step().plan().options.resumed)},
                  then);

  const auto& call = reply.calls[index];
  calls_.resize(reply.calls.size());
  calls_[index] = {&call, std::move(checkpoint), std::move(then)};
  auto parsed = parse_json(call.arguments);
  const auto arguments =
      share(parsed ? std::move(*parsed) : value(call.arguments));
  step().publish(events::tool_started{call.id, call.name, arguments});
  if (!restored)
    return check_and_send(index, arguments);
  step().publish(events::warning{fmt::format(
      "its call of {} was interrupted, and may not have run; the model is "
      "told so, and decides whether to repeat it",
      excerpt(call.name))});
  finish(index, tool_failure("this call was interrupted. It may have run in "
                             "full, in part or not at all: check before you "
                             "make it again"));
}

void call_dispatcher::check_and_send(std::size_t index,
                                     const shared_value& arguments) {
  const auto& running = calls_[index];
  const auto* used = tool_for(*running.call);
  if (used == nullptr && step().kind<steps::ask>().agent->has_service_tools)
    return finish(index, {"(left to the service, which runs it)"});
  if (used == nullptr)
    return finish(index,
                  tool_failure(fmt::format("you have no tool named '{}'",
                                           excerpt(running.call->name))));
  if (!arguments->is_object())
    return finish(index,
                  tool_failure("the arguments are not a whole JSON object, "
                               "so nothing was run; make the call again"));
  if (used->delegates()) {
    if (const auto started =
            delegator_.start(index, running.checkpoint, *arguments);
        !started)
      finish(index, tool_failure(started.error().message));
    return;
  }
  if (used->server != nullptr)
    return tools_.send_to_server(*used, arguments, running.checkpoint,
                                 finisher(index));
  auto call = tools_.plan_call(*used, *arguments);
  if (!call)
    return finish(index, tool_failure(call.error().message));
  const auto& place =
      step().plan().map.placements[step().access()->placement_index];
  const auto* process = std::get_if<use_process>(&*call);
  if (!used->spec->only_reads && place.needs_approval() &&
      (process == nullptr || !process->only_watches()))
    return ask_approval(index, *used, arguments, std::move(*call));
  tools_.send_to_sandbox(*used, arguments, std::move(*call), running.checkpoint,
                         finisher(index));
}

void call_dispatcher::ask_approval(std::size_t index, const offered_tool& used,
                                   const shared_value& arguments,
                                   sandbox_call call) {
  const auto& plan = step().plan();
  const auto at = step().access()->placement_index;
  auto request =
      approval_request_for(calls_[index].call->name, *arguments, call,
                           plan.map.placements[at].is_in_place() &&
                                   step().branch_sandbox() == nullptr
                               ? plan.placements[at].spec.settings.project
                               : "");
  request.checkpoint = calls_[index].checkpoint;
  step().request_approval(
      std::move(request),
      [this, index, &used, arguments, call = std::move(call)](decision given) {
        if (given == decision::yes)
          tools_.send_to_sandbox(used, arguments, call,
                                 calls_[index].checkpoint, finisher(index));
        else if (given == decision::no)
          finish(index, tool_failure("the user did not allow this call"));
        else
          step().fail_step(
              // A delegate's caller would take a lesser failure for a result.
              {step().context().delegation ? fault::fatal : fault::refused,
               fmt::format(
                   "the model's {} needs approval and there is nobody to ask: "
                   "run it in a terminal, or pass --yes",
                   calls_[index].call->name)});
      });
}

void call_dispatcher::on_delegate_done(std::size_t index,
                                       const step_outcome& outcome) {
  if (auto result = delegator_.take(outcome))
    finish(index, std::move(*result));
  delegator_.park_if_idle();
}

tool_set::result_handler call_dispatcher::finisher(std::size_t index) {
  return
      [this, index](tool_result result) { finish(index, std::move(result)); };
}

void call_dispatcher::finish(std::size_t index, tool_result result) {
  finished_call done{index, share(std::move(result.text)), result.failed,
                     as_parts(std::move(result.images))};
  if (!step().plan().options.replayed)
    return report(std::move(done));
  const auto waiting = std::ranges::distance(uncompared_);
  uncompared_.insert_after(std::next(uncompared_.before_begin(), waiting),
                           std::move(done));
  if (waiting == 0)
    compare_with_recording();
}

/// A result leaves the queue only after its report, so a call that finishes
/// because of the report waits its turn.
void call_dispatcher::compare_with_recording() {
  for (; !uncompared_.empty(); uncompared_.pop_front()) {
    auto& next = uncompared_.front();
    const auto& running = calls_[next.index];
    if (auto recorded = changed_call(step().checkpoints(), running.checkpoint,
                                     running.call->name, text_of(next.text)))
      return warn_of_changed_result(step(), running.call->name,
                                    std::move(recorded), next.text, [this] {
                                      report(std::move(uncompared_.front()));
                                      uncompared_.pop_front();
                                      compare_with_recording();
                                    });
    report(std::move(next));
  }
}

void call_dispatcher::report(finished_call done) {
  auto running = std::move(calls_[done.index]);
  step().publish(events::tool_finished{running.call->id, done.text, done.failed,
                                       std::move(running.checkpoint),
                                       done.images});
  settle(std::move(done), running.then);
}

void call_dispatcher::settle(finished_call done, const result_handler& then) {
  for (auto& image : done.images)
    images_.emplace_back(done.index, std::move(image));
  // Some servers refuse a message with nothing in it.
  if (text_of(done.text).empty())
    done.text = share("(no output)");
  then({done.index, std::move(done.text), done.failed});
}

void call_dispatcher::attach_images(std::vector<chat_message>& messages) {
  for (auto& [index, image] : std::exchange(images_, {}))
    messages.at(index + 1).content.append(std::move(image));
}

} // namespace troupe::core
