// One run of the library's, from its options to its result.

#include "providers/journal/event_log.hpp"
#include "providers/state/runs.hpp"
#include "runtime/api/conversation.hpp"
#include "runtime/api/extensions.hpp"
#include "runtime/api/owned_sandbox.hpp"
#include "runtime/api/stored_run.hpp"
#include "runtime/api/workflow.hpp"

namespace troupe {
namespace {

using core::private_access;
using runtime_ptr = std::shared_ptr<private_access::runtime_parts>;

usage as_public(const core::model_usage& used) {
  return {used.tokens.input, used.tokens.output, used.tokens.cached,
          used.calls};
}

run_result as_public(core::run_result ended) {
  run_result result{
      .id = std::move(ended.run),
      .status = ended.state == core::status::succeeded   ? status::succeeded
                : ended.state == core::status::cancelled ? status::cancelled
                                                         : status::failed,
      .output = std::move(ended.output),
      .error = std::move(ended.error),
      .usage = as_public(ended.usage),
      .unreleased = std::move(ended.unreleased),
      .workspaces = std::move(ended.kept_files)};
  for (const auto& [name, used] : ended.usage_by_agent)
    result.usage_by_agent[name] = as_public(used);
  return result;
}

class callback_reader final : public core::event_reader {
public:
  callback_reader(std::function<void(const event&)> own,
                  std::shared_ptr<const core::line_codec> codec)
      : own_(std::move(own)), codec_(std::move(codec)) {}

  bool wants(const core::event& happened) const override {
    return is_public(happened);
  }
  void missed(std::size_t count) override { missed_ += count; }

  void read(const core::event& happened) override {
    auto next = troupe::as_public(happened, *codec_);
    next.missed = std::exchange(missed_, 0);
    try {
      own_(next);
    } catch (...) {
      ++missed_; // What it throws costs only that event.
    }
  }

private:
  std::function<void(const event&)> own_;
  std::shared_ptr<const core::line_codec> codec_;
  std::size_t missed_ = 0;
};

/// A run that nobody reads costs no thread and no queue.
struct run_events final : core::event_sink {
  void publish(core::event happened) override {
    if (overhear)
      overhear(happened);
    if (has_readers)
      stream.publish(std::move(happened));
  }

  bool lagging() const override { return stream.lagging(); }
  void when_caught_up(std::function<void()> then) override {
    stream.when_caught_up(std::move(then));
  }
  void when_stored(std::function<void()> then) override {
    stream.when_stored(std::move(then));
  }

  std::function<void(const core::event&)> overhear;
  core::event_bus stream;
  bool has_readers = false;
};

/// The means to cancel a run, which is safe before it starts and after it ends.
class cancel_source {
public:
  void press() {
    const std::lock_guard held{mutex_};
    is_pressed_ = true;
    if (cancel_)
      cancel_();
  }

  void connect(core::cancellation cancel) {
    const std::lock_guard held{mutex_};
    if (is_spent_)
      return;
    cancel_ = std::move(cancel);
    if (is_pressed_)
      cancel_();
  }

  void disconnect() {
    const std::lock_guard held{mutex_};
    is_spent_ = true;
    cancel_ = nullptr;
  }

private:
  std::mutex mutex_;
  core::cancellation cancel_;
  bool is_pressed_ = false;
  bool is_spent_ = false;
};

core::result<core::run_options>
options_for(const private_access::runtime_parts& runtime,
            const private_access::workflow_parts& work, launch_request& asked) {
  const auto& given = asked.options;
  if (!given.variables.is_null() && !given.variables.is_object())
    return core::fail("'variables' must be a mapping");
  auto options = plain_options(runtime, work.source);
  for (const auto& each : given.variables.items())
    options.variables[each.key()] = core::share(each.value());
  if (asked.input)
    options.input = core::share(std::move(*asked.input));
  options.max_tokens_total = given.max_tokens_total;
  options.timeout = given.timeout;
  options.approvals = as_approver(given.approve, runtime.engine->executor());
  return options;
}

core::result<void> borrow_sandboxes(const runtime_ptr& runtime,
                                    core::run_plan& plan) {
  for (std::size_t at = 0; at < plan.placements.size(); ++at)
    if (const auto& lent = plan.map.placements[at].asked->own.lent) {
      if (plan.options.journaled)
        return core::fail(
            "a run on a sandbox that the application owns cannot have a "
            "journal, since its files could not be brought back");
      if (auto done = static_cast<private_access::sandbox_parts*>(lent.get())
                          ->lend(runtime, plan.placements[at]);
          !done)
        return done;
    }
  return {};
}

/// What is done with a run's result, on the supervisor's thread.
struct ending {
  void operator()(core::run_result ended) const {
    cancel->disconnect();
    if (keep_history && ended.history)
      keep_history(*ended.history);
    const bool has_spare_workspaces =
        ended.state == core::status::succeeded && !ended.unchanged.empty();
    const bool blocks = events->has_readers || has_spare_workspaces;
    run_result unsettled{.id = ended.run, .unreleased = ended.unreleased};
    auto settle = [events = events, files = files, codec = codec,
                   ended = std::move(ended)](const std::stop_token&) mutable {
      events->stream.close();
      files.settle(ended, *codec);
      return as_public(std::move(ended));
    };
    if (blocks)
      executor->compute<run_result>(
          std::move(settle),
          [answer = answer, unsettled = std::move(unsettled)](
              core::result<run_result> settled) mutable {
            if (!settled)
              unsettled.error = settled.error().message;
            answer(std::move(settled ? *settled : unsettled));
          });
    else
      answer(settle({}));
  }

  core::executor* executor;
  std::shared_ptr<run_events> events;
  core::run_files files;
  std::shared_ptr<const core::line_codec> codec;
  std::shared_ptr<cancel_source> cancel;
  std::shared_ptr<std::stop_callback<core::cancellation>> on_stop;
  std::function<void(run_result)> answer;
  std::function<void(const core::history&)> keep_history;
};

core::result<void> start(const runtime_ptr& runtime, launch_request& asked,
                         const std::shared_ptr<cancel_source>& cancel) {
  const auto work =
      private_access::workflow_parts::under(asked.work, runtime->host);
  if (!work->flow)
    return core::fail(errors_in(work->problems));
  const auto inside = runtime->enter();
  if (!inside)
    return core::fail(why_closed(*runtime));
  auto options = options_for(*runtime, *work, asked);
  auto stored = options
                    ? stored_run::open(*runtime, *work, asked.options, *options)
                    : core::fail(options.error());
  if (!stored)
    return core::fail(stored.error());
  const auto events = std::make_shared<run_events>();
  options->events = events;
  auto& engine = *runtime->engine;
  const auto plan = engine.plan(work->flow, std::move(*options));
  if (auto ready = plan ? borrow_sandboxes(runtime, **plan)
                        : core::fail(errors_in(plan.error()));
      !ready) {
    stored->discard();
    return ready;
  }
  std::function<void(const core::history&)> keep_history;
  if (asked.options.conversation)
    keep_history = go_on_with(*asked.options.conversation, **plan);

  const auto press = [cancel] { cancel->press(); };
  const auto& on_event = asked.options.on_event;
  events->overhear = std::move(asked.overhear);
  events->has_readers = on_event || !stored->files.empty();
  stored->files.subscribe(events->stream, press);
  if (on_event)
    events->stream.subscribe(
        std::make_shared<callback_reader>(on_event, runtime->codec),
        core::when_behind::drop_events);
  ending end{&engine.executor(),
             events,
             std::move(stored->files),
             runtime->codec,
             cancel,
             std::make_shared<std::stop_callback<core::cancellation>>(
                 asked.options.stop, press),
             asked.answer,
             std::move(keep_history)};
  const std::lock_guard held{runtime->launching};
  cancel->connect(engine.launch(*plan, std::move(end)));
  return {};
}

} // namespace

core::run_options
plain_options(const private_access::runtime_parts& runtime,
              const std::shared_ptr<const workflow_source>& work) {
  return {.id = core::new_run_id(),
          .launch_directory = work->loading.launch_directory,
          .state_directory = runtime.options.state_directory,
          .keeps_workspaces = false,
          .catalogue = {work, &work->loading.catalogue}};
}

event as_public(const core::event& happened, const core::line_codec& codec) {
  auto fields = core::as_json(happened);
  // Only a line that may have had a secret withheld is worth reading back.
  if (const auto line = codec.to_show(fields); line.find("${") != line.npos)
    fields = value::parse(line);
  return {std::string{core::text_field(fields, "type")},
          codec.shown(happened.path), std::move(fields)};
}

core::cancellation launch(const runtime_ptr& runtime, launch_request asked) {
  const auto cancel = std::make_shared<cancel_source>();
  core::result<void> started;
  try {
    started = start(runtime, asked, cancel);
  } catch (const std::exception& thrown) {
    started = core::fail(thrown.what()); // Such as that no thread can be had.
  }
  if (!started)
    asked.answer({.error = runtime->codec->shown(started.error().message)});
  return [cancel] { cancel->press(); };
}

} // namespace troupe
