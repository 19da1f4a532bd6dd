#include "runtime/launch.hpp"

#include <fmt/format.h>

#include "messages/values/overloaded.hpp"
#include "providers/state/runs.hpp"
#include "runtime/reuse.hpp"

namespace troupe::core {
namespace {

/// A run's event sink. A run that nobody reads costs no thread and no queue.
struct run_events final : event_sink {
  void publish(event happened) override {
    if (observe)
      observe(happened);
    if (bus.has_readers())
      bus.publish(std::move(happened));
  }

  bool lagging() const override { return bus.lagging(); }

  void when_caught_up(std::function<void()> then) override {
    bus.when_caught_up(std::move(then));
  }

  void when_stored(std::function<void()> then) override {
    bus.when_stored(std::move(then));
  }

  std::function<void(const event&)> observe;
  event_bus bus;
};

/// What is left to do when a run's sandboxes are gone.
struct run_cleanup {
  bool may_block() const {
    return answer_may_block || stop_callback || events->bus.has_readers();
  }

  /// Lets the readers catch up, and closes the run's files.
  run_result finish(run_result ended) {
    stop_callback.reset();
    events->bus.close();
    files.close(ended, *codec);
    return ended;
  }

  std::shared_ptr<run_events> events;
  run_files files;
  std::shared_ptr<const line_codec> codec;
  std::unique_ptr<std::stop_callback<cancellation>> stop_callback;
  bool answer_may_block = false;
};

/// The supervisor calls this with the run's result, so whatever may block is
/// done on the pool.
void finish_and_answer(executor& pool, std::shared_ptr<run_cleanup> cleanup,
                       run_result ended,
                       std::function<void(run_result)> answer) {
  if (!cleanup->may_block())
    return answer(cleanup->finish(std::move(ended)));
  run_result failed{.run = ended.run, .unreleased = ended.unreleased};
  pool.compute<run_result>(
      [cleanup = std::move(cleanup),
       ended = std::move(ended)](const std::stop_token&) mutable {
        return cleanup->finish(std::move(ended));
      },
      [answer = std::move(answer),
       failed = std::move(failed)](result<run_result> finished) mutable {
        if (!finished)
          failed.error = finished.error().message;
        answer(std::move(finished ? *finished : failed));
      });
}

value with_inputs(value settings, const run_options& options) {
  auto& variables = settings["variables"] = value::object();
  for (const auto& [name, content] : options.variables)
    variables[name] = *content;
  if (options.input)
    settings["input"] = *options.input;
  if (options.item_limit)
    settings["item_limit"] = *options.item_limit;
  return settings;
}

/// Adds the choices that a resumed run keeps, unless it is given them anew.
value with_choices(value settings, const std::string& reused,
                   const run_options& options) {
  if (!reused.empty())
    settings["reuse"] = reused;
  if (options.approves_later)
    settings["approves_later"] = true;
  return settings;
}

std::vector<std::filesystem::path> files_named_in(const run_file_paths& paths) {
  std::vector files{paths.workflow};
  for (const auto& file : {paths.record, paths.replay, paths.events})
    if (file)
      files.push_back(*file);
  return files;
}

tl::unexpected<diagnostics> as_diagnostics(const error& why) {
  return tl::unexpected{diagnostics{{.what = why.message}}};
}

} // namespace

void add_secrets_among(const bindings& variables, secrets& found) {
  for (const auto& [name, content] : variables)
    if (content->is_string())
      found.add_variable(name, text_of(content));
}

pending_run::~pending_run() {
  if (new_folder_)
    discard_journal(*new_folder_);
}

result<void> pending_run::load_replies(launch_request& request) {
  const auto* resumed = std::get_if<resumed_journal>(&request.journal);
  const bool is_inherited = request.reuse.empty() && resumed != nullptr;
  if (is_inherited)
    request.reuse = text_field(resumed->run.contents.settings, "reuse");
  if (request.reuse.empty())
    return {};
  if (request.files.replay)
    return fail("a run cannot both replay a recording and reuse a run");
  auto earlier = read_run_to_reuse(
      options_.state_directory, request.reuse, *codec_,
      resumed != nullptr ? &resumed->run.contents.replay : nullptr);
  if (earlier) {
    request.reuse = earlier->id;
    options_.reused = std::move(earlier->replies);
    if (const auto count = options_.reused->undigested(); count > 0)
      options_.warnings.push_back(
          fmt::format("{} replies of run {} cannot be reused, since troupe "
                      "0.1.0 stored them without their requests",
                      count, request.reuse));
  } else if (is_inherited) {
    // Pruning the earlier run must not make this one impossible to finish.
    options_.warnings.push_back(earlier.error().message);
  } else {
    return fail(earlier.error());
  }
  return {};
}

result<std::shared_ptr<journal>>
pending_run::open_journal(launch_request& request) {
  using opened = result<std::shared_ptr<journal>>;
  const auto& state = options_.state_directory;
  return std::visit(
      overloaded{
          [](no_journal) -> opened { return nullptr; },
          [&](scratch_journal) {
            return journal::create_unnamed(state, *codec_);
          },
          [&](new_journal& wanted) {
            wanted.origin.write_into(wanted.settings);
            const auto folder = run_folder(state, options_.id);
            auto made = journal::create(
                folder, flow_->name,
                with_choices(with_inputs(std::move(wanted.settings), options_),
                             request.reuse, options_),
                *codec_);
            if (made)
              new_folder_ = std::make_unique<std::filesystem::path>(folder);
            return made;
          },
          [&](resumed_journal& wanted) {
            return std::move(wanted.run)
                .reopen(with_choices(std::move(wanted.changed_settings),
                                     request.reuse, options_),
                        *codec_, options_);
          },
      },
      request.journal);
}

tl::expected<pending_run, diagnostics>
pending_run::open(launch_request request) {
  pending_run run;
  run.flow_ = std::move(request.flow);
  run.options_ = std::move(request.options);
  run.options_.id = new_run_id();
  run.codec_ = std::move(request.codec);
  run.options_.codec = run.codec_;
  run.options_.files_in_use = files_named_in(request.files);
  if (!run.options_.answers.empty() &&
      !std::holds_alternative<resumed_journal>(request.journal))
    return as_diagnostics({.message = "only a resumed run takes answers"});
  if (const auto loaded = run.load_replies(request); !loaded)
    return as_diagnostics(loaded.error());
  auto journal = run.open_journal(request);
  if (!journal)
    return as_diagnostics(journal.error());
  auto files = run_files::open(request.files, std::move(*journal), *run.codec_,
                               run.options_);
  if (!files)
    return tl::unexpected{std::move(files.error())};
  run.files_ = std::move(*files);
  return run;
}

tl::expected<void, diagnostics> pending_run::start(engine& on,
                                                   run_hooks hooks) && {
  const auto events = std::make_shared<run_events>();
  options_.events = events;
  options_.approvals = std::move(hooks.approvals);
  auto plan = on.plan(std::move(flow_), std::move(options_));
  if (!plan)
    return tl::unexpected{std::move(plan.error())};
  if (hooks.on_planned)
    if (const auto accepted = hooks.on_planned(**plan); !accepted)
      return as_diagnostics(accepted.error());

  const cancellation cancel = [source = hooks.cancel] { source->cancel(); };
  events->observe = std::move(hooks.observe);
  for (auto& [reader, policy] : hooks.readers)
    events->bus.subscribe(std::move(reader), policy);
  files_.subscribe(events->bus, cancel);

  auto cleanup = std::make_shared<run_cleanup>(
      run_cleanup{.events = events,
                  .files = std::move(files_),
                  .codec = codec_,
                  .answer_may_block = hooks.answer_may_block});
  if (hooks.stop.stop_possible())
    cleanup->stop_callback =
        std::make_unique<std::stop_callback<cancellation>>(hooks.stop, cancel);
  // The supervisor holds the run's canceller through this callback, until it
  // has answered.
  const auto canceller = std::make_shared<cancellation>();
  auto on_result =
      [canceller, &executor = on.executor(), cleanup = std::move(cleanup),
       on_released = std::move(hooks.on_released),
       answer = std::move(hooks.answer)](run_result result) mutable {
        if (on_released)
          on_released();
        finish_and_answer(executor, std::move(cleanup), std::move(result),
                          std::move(answer));
      };
  *canceller = on.spawn_run(std::move(*plan), std::move(on_result));
  new_folder_.reset();
  hooks.cancel->connect(canceller);
  return {};
}

} // namespace troupe::core
