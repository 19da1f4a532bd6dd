#include "runtime/api/start_run.hpp"

#include <fmt/format.h>

#include "providers/journal/event_log.hpp"
#include "runtime/api/conversation.hpp"
#include "runtime/api/extensions.hpp"
#include "runtime/api/owned_sandbox.hpp"
#include "runtime/api/workflow.hpp"
#include "runtime/launch.hpp"

namespace troupe {
namespace {

using core::private_access;

usage as_public(const core::model_usage& used) {
  return {used.tokens.input, used.tokens.output, used.tokens.cached, used.calls,
          used.tokens.cost};
}

run_result as_public(core::run_result ended) {
  run_result result{
      .id = std::move(ended.run),
      .status = ended.state == core::status::succeeded   ? status::succeeded
                : ended.state == core::status::cancelled ? status::cancelled
                : ended.state == core::status::waiting   ? status::waiting
                                                         : status::failed,
      .output = std::move(ended.output),
      .error = std::move(ended.error),
      .usage = as_public(ended.usage),
      .unreleased = std::move(ended.unreleased),
      .workspaces = std::move(ended.kept_files),
      .items = {ended.items.succeeded, ended.items.failed, ended.items.skipped},
      .replies_reused = ended.replies_reused,
      .spans_dropped = ended.trace ? ended.trace->dropped : 0};
  for (auto& [id, path, subject] : ended.waiting)
    result.waiting.push_back(
        {std::move(id), std::move(path), std::move(subject)});
  for (const auto& [name, used] : ended.usage_by_agent)
    result.usage_by_agent[name] = as_public(used);
  return result;
}

/// Passes events to the application's `on_event`.
class callback_reader final : public core::event_reader {
public:
  callback_reader(std::function<void(const event&)> on_event,
                  std::shared_ptr<const core::line_codec> codec)
      : on_event_(std::move(on_event)), codec_(std::move(codec)) {}

  bool wants(const core::event& happened) const override {
    return is_public(happened);
  }
  void missed(std::size_t count) override { missed_ += count; }

  void read(const core::event& happened) override {
    auto next = troupe::as_public(happened, *codec_);
    next.missed = std::exchange(missed_, 0);
    try {
      on_event_(next);
    } catch (...) {
      ++missed_; // A callback that throws loses only that event.
    }
  }

private:
  std::function<void(const event&)> on_event_;
  std::shared_ptr<const core::line_codec> codec_;
  std::size_t missed_ = 0;
};

core::error as_error(const core::diagnostics& problems) {
  return {.message = errors_in(problems)};
}

std::optional<std::filesystem::path>
path_if_set(const std::filesystem::path& file) {
  return file.empty() ? std::nullopt : std::optional{file};
}

/// Sets the journal of `launch`. To resume, it claims the stored run.
core::result<void> choose_journal(const private_access::runtime_parts& runtime,
                                  const workflow_source& source,
                                  const run_options& given,
                                  core::launch_request& launch) {
  if (!given.journal && given.resume.empty())
    return {};
  const core::run_origin origin{
      core::run_origin::kind::library,
      fmt::format("{:016x}", source.loading.files->digest())};
  if (given.resume.empty()) {
    launch.journal = core::new_journal{origin};
    return {};
  }
  if (!given.record.empty())
    return core::fail("a resumed run cannot be recorded");
  auto run =
      core::claimed_run::claim(launch.options.state_directory, given.resume,
                               origin, *launch.codec, runtime.host);
  if (!run)
    return core::fail(run.error());
  launch.options.warnings = run->gaps();
  launch.journal = core::resumed_journal{std::move(*run)};
  return {};
}

core::result<core::pending_run>
open_run(const private_access::runtime_parts& runtime,
         const private_access::workflow_parts& work, start_request& request) {
  const auto& given = request.options;
  if (!given.variables.is_null() && !given.variables.is_object())
    return core::fail("'variables' must be a mapping");
  const auto& source = *work.source;
  core::launch_request launch{
      .flow = work.flow,
      .options = default_options(runtime, work.source),
      .files = {.record = path_if_set(given.record),
                .replay = path_if_set(given.replay),
                .workflow = source.loading.launch_directory / source.file},
      .codec = runtime.codec,
      .reuse = given.reuse};
  if (given.trace)
    launch.files.trace = runtime.host;
  auto& options = launch.options;
  for (const auto& each : given.variables.items())
    options.variables[each.key()] = core::share(each.value());
  auto keys = source.loading.files->secrets_named(runtime.host);
  core::add_secrets_among(options.variables, keys);
  if (!keys.values.empty()) {
    keys.merge(core::secrets_in(runtime.host));
    launch.codec = std::make_shared<const core::line_codec>(keys);
  }
  if (request.input)
    options.input = core::share(std::move(*request.input));
  options.max_tokens_total = given.max_tokens_total;
  options.timeout = given.timeout;
  options.max_cost = given.max_cost;
  options.item_limit = given.limit;
  options.approves_later = given.approve_later;
  options.answers = given.answers;
  if (given.limit == 0U || (given.max_cost && !(*given.max_cost > 0)))
    return core::fail("limit and max_cost must be above 0");
  if (given.approve_later && !given.journal && given.resume.empty())
    return core::fail("approve_later needs a journal, to resume from");
  options.keeps_workspaces =
      given.journal || !given.resume.empty() || given.keep_workspace;
  if (options.keeps_workspaces && options.state_directory.empty())
    return core::fail("keep_workspace, journal and resume need the runtime to "
                      "have a state_directory");
  return choose_journal(runtime, source, given, launch).and_then([&] {
    return core::pending_run::open(std::move(launch)).map_error(as_error);
  });
}

/// troupe keeps no copy of an application's sandbox, so it cannot bring back
/// what the earlier steps did there.
void warn_if_replaced(core::run_plan& plan, const std::string& sandbox) {
  if (const auto& earlier = plan.options.resumed;
      earlier && !earlier->calls_sent.empty() &&
      !earlier->calls_sent.contains(sandbox))
    plan.options.warnings.emplace_back(
        "the run goes on in another sandbox than it began in; its finished "
        "steps do not run again, so their files are there only if the "
        "application put them back");
}

/// Points the plan at each sandbox that the application owns and the flow uses.
core::result<void> borrow_sandboxes(const runtime_ptr& runtime,
                                    core::engine& engine,
                                    core::run_plan& plan) {
  for (std::size_t at = 0; at < plan.placements.size(); ++at)
    if (const auto& lent = plan.map.placements[at].asked->own.lent) {
      if (auto done = static_cast<private_access::sandbox_parts*>(lent.get())
                          ->lend(runtime, engine, plan.placements[at]);
          !done)
        return done;
      warn_if_replaced(plan, plan.placements[at].spec.name);
    }
  return {};
}

core::run_hooks hooks_for(const runtime_ptr& runtime, core::engine& engine,
                          std::shared_ptr<const core::line_codec> codec,
                          start_request& request) {
  const auto& given = request.options;
  const auto continued =
      given.conversation
          ? std::make_shared<continued_conversation>(*given.conversation)
          : nullptr;
  core::run_hooks hooks{
      .approvals = as_approver(given.approve, engine.executor()),
      .observe = std::move(request.observe),
      .cancel = request.cancel,
      .stop = given.stop,
      .on_planned =
          [&runtime, &engine, continued](core::run_plan& plan) {
            if (continued)
              continued->load_into(plan);
            return borrow_sandboxes(runtime, engine, plan);
          },
      .answer =
          [continued, answer = request.answer](core::run_result result) {
            if (continued && result.history)
              continued->append(*result.history);
            answer(as_public(std::move(result)));
          },
      .answer_may_block = continued != nullptr};
  if (given.on_event)
    hooks.readers.emplace_back(
        std::make_shared<callback_reader>(given.on_event, std::move(codec)),
        core::when_behind::drop_events);
  return hooks;
}

core::result<void> try_to_start(const runtime_ptr& runtime,
                                start_request& request) {
  const auto work =
      private_access::workflow_parts::for_host(request.work, runtime->host);
  if (!work->flow)
    return core::fail(errors_in(work->problems));
  const auto engine = runtime->engine();
  if (!engine)
    return core::fail(runtime->why_closed());
  auto run = open_run(*runtime, *work, request);
  if (!run)
    return core::fail(run.error());
  auto hooks = hooks_for(runtime, *engine, run->codec(), request);
  return std::move(*run).start(*engine, std::move(hooks)).map_error(as_error);
}

} // namespace

core::run_options
default_options(const private_access::runtime_parts& runtime,
                const std::shared_ptr<const workflow_source>& source) {
  return {.launch_directory = source->loading.launch_directory,
          .state_directory = runtime.options.state_directory,
          .keeps_workspaces = false,
          .catalogue = {source, &source->loading.catalogue},
          .codec = runtime.codec};
}

event as_public(const core::event& happened, const core::line_codec& codec) {
  auto fields = core::as_json(happened);
  // Parsing the line again is needed only if a secret may have been withheld.
  if (const auto line = codec.to_show(fields); line.find("${") != line.npos)
    fields = value::parse(line);
  return {std::string{core::text_field(fields, "type")},
          codec.shown(happened.path), std::move(fields)};
}

void start_run(const runtime_ptr& runtime, start_request request) {
  core::result<void> started;
  try {
    started = try_to_start(runtime, request);
  } catch (const std::exception& thrown) {
    // The system may have refused a thread, for instance.
    started = core::fail(thrown.what());
  }
  if (!started)
    request.answer({.error = runtime->codec->shown(started.error().message)});
}

} // namespace troupe
