#include "cli/perform.hpp"

#include <future>

#include <fmt/format.h>
#include <sys/resource.h>

#include "actors/runtime.hpp"
#include "cli/approvals.hpp"
#include "cli/interruptions.hpp"
#include "cli/live/live_view.hpp"
#include "cli/progress.hpp"
#include "cli/terminal.hpp"
#include "providers/store/event_log.hpp"
#include "providers/store/recording.hpp"
#include "providers/store/runs.hpp"

namespace troupe::core::cli {
namespace {

/// The files that a run's events go to, each with its name for a message.
using outputs = std::vector<std::pair<std::string, std::shared_ptr<line_file>>>;

template <class Writer>
void open_output(const std::optional<std::string>& path, const char* flag,
                 const char* contents, const arguments& given,
                 const line_codec& codec, outputs& into,
                 diagnostics& problems) {
  if (!path)
    return;
  const auto is = [&](const std::string& other) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(*path, ignored) &&
           std::filesystem::equivalent(*path, other, ignored);
  };
  const bool is_workflow = !given.files.empty() && is(given.files.front());
  if (is_workflow || (given.replay && is(*given.replay)) ||
      (given.record && &path != &given.record && is(*given.record)))
    return problems.push_back(
        {.what = fmt::format("{} would overwrite {}", flag,
                             is_workflow ? "the workflow itself"
                                         : "the recording")});
  descriptor file{
      ::open(path->c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)};
  const auto why = reason();
  auto what = fmt::format("{} to {}", contents, *path);
  if (!file)
    problems.push_back({.what = fmt::format("cannot write {}: {}", what, why)});
  into.emplace_back(std::move(what),
                    std::make_shared<Writer>(std::move(file), codec));
}

/// Each model request in flight holds a socket.
void allow_descriptors(std::size_t wanted) {
  if (rlimit limit{};
      ::getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < wanted) {
    limit.rlim_cur = std::min<rlim_t>(wanted, limit.rlim_max);
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
}

/// After a signal, a reader that has stalled may not keep the process alive.
void close(event_stream& events, int signal) {
  if (signal == 0)
    return events.close();
  const auto closed = std::async(std::launch::async, [&] { events.close(); });
  if (closed.wait_for(std::chrono::seconds{2}) == std::future_status::timeout)
    exit_at_once(128 + signal);
}

tl::expected<run_ending, diagnostics> run_to_its_end(performance& planned,
                                                     const outputs& files,
                                                     const arguments& given,
                                                     const environment& host) {
  const auto max_model_calls =
      given.max_model_calls.value_or(given.loading.fallback.max_model_calls);
  allow_descriptors(2 * max_model_calls + 256);
  std::optional<interruptions> waiting{std::in_place};
  std::promise<run_result> answered;
  std::error_code unknown;
  runtime engine{builtin_services(
                     host, given.added,
                     std::filesystem::read_symlink("/proc/self/exe", unknown)),
                 max_model_calls};
  // These two end before the runtime, since they hold the runtime's actors.
  const auto approvals = given.yes ? always_yes() : person_at_terminal();
  const auto events = std::make_shared<event_stream>();
  const auto live = planned.has_steps && !given.quiet
                        ? live_view::if_watched(host, planned.codec)
                        : nullptr;
  if (live)
    events->subscribe(live, when_behind::hold_the_run);
  events->subscribe(
      std::make_shared<progress_view>(given.quiet || live, planned.codec),
      when_behind::drop_events);
  for (const auto& file : files)
    events->subscribe(file.second, file.second == planned.kept
                                       ? when_behind::hold_the_calls
                                       : when_behind::hold_the_run);
  std::promise<cancellation> started;
  if (planned.kept)
    planned.kept->on_failure = [cancel = started.get_future().share()] {
      cancel.get()();
    };
  auto options = planned.options;
  options.approvals = approvals;
  options.events = events;
  auto plan = engine.plan(std::move(planned.whole), std::move(options));
  if (!plan)
    return tl::unexpected{plan.error()};
  if (planned.options.keeps_workspaces)
    mark_as_last(planned.options.state_directory, planned.options.id);
  const auto began = std::chrono::steady_clock::now();
  const auto cancel = engine.launch(std::move(*plan), [&](run_result result) {
    waiting->run_has_ended();
    answered.set_value(std::move(result));
  });
  started.set_value(cancel);
  const int signal = waiting->wait();
  if (signal != 0) {
    cancel();
    if (live)
      live->show_stopping();
    // Told twice: leave now. Each sandbox's keeper finishes the job.
    if (waiting->wait() != 0)
      exit_at_once(128 + signal);
  }
  run_ending ended{answered.get_future().get(), signal,
                   std::chrono::steady_clock::now() - began, planned.has_steps};
  waiting.reset();
  close(*events, signal);
  if (planned.kept)
    planned.kept->on_failure = nullptr;
  return ended;
}

} // namespace

tl::expected<run_ending, diagnostics> carry_out(performance planned,
                                                const arguments& given,
                                                const environment& host) {
  auto& options = planned.options;
  diagnostics problems;
  if (given.replay) {
    if (auto past = read_recording(*given.replay, planned.codec))
      options.replayed = std::make_shared<const past_run>(std::move(*past));
    else
      return tl::unexpected{diagnostics{{.what = past.error().message}}};
  }
  const auto folder = options.state_directory / "runs" / options.id;
  outputs files;
  if (planned.kept)
    files.emplace_back("the journal in " + folder.string(), planned.kept);
  open_output<recorder>(given.record, "--record", "the recording", given,
                        planned.codec, files, problems);
  open_output<event_log>(given.events, "--events", "events", given,
                         planned.codec, files, problems);
  if (!problems.empty())
    return tl::unexpected{std::move(problems)};
  options.max_tokens_total = given.max_tokens_total;
  options.timeout = given.timeout;
  options.journaled = planned.kept != nullptr;
  options.recorded = given.record.has_value();

  auto ended = run_to_its_end(planned, files, given, host);
  if (!ended)
    return ended;
  auto& result = ended->result;
  result.error = planned.codec.shown(result.error);
  for (const auto& [what, file] : files) {
    if (!file->failure())
      continue;
    if (std::exchange(result.state, status::failed) == status::cancelled)
      result.error.clear();
    result.error += fmt::format("{}cannot write {}: {}",
                                result.error.empty() ? "" : "; and ", what,
                                *file->failure());
  }
  if (result.state == status::succeeded)
    for (const auto& spare : result.unchanged)
      discard_workspace(spare);
  return ended;
}

int perform(performance planned, const arguments& given,
            const environment& host) {
  planned.has_steps = true;
  const auto ended = carry_out(std::move(planned), given, host);
  return ended ? conclude(given, *ended) : refuse(given, ended.error());
}

} // namespace troupe::core::cli
