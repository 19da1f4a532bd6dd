#include "cli/foreground_run.hpp"

#include <future>

#include <sys/resource.h>

#include "cli/approvals.hpp"
#include "cli/live/live_view.hpp"
#include "cli/progress.hpp"
#include "cli/signal_waiter.hpp"
#include "cli/terminal.hpp"
#include "providers/state/runs.hpp"
#include "runtime/engine.hpp"
#include "runtime/run_files.hpp"

namespace troupe::core::cli {
namespace {

/// Each model request in flight holds a socket.
void allow_descriptors(std::size_t wanted) {
  if (rlimit limit{};
      ::getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < wanted) {
    limit.rlim_cur = std::min<rlim_t>(wanted, limit.rlim_max);
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
}

/// After a signal, a reader that has stalled may not keep the process alive.
void close(event_bus& events, int signal) {
  if (signal == 0)
    return events.close();
  const auto closed = std::async(std::launch::async, [&] { events.close(); });
  if (closed.wait_for(std::chrono::seconds{2}) == std::future_status::timeout)
    exit_at_once(128 + signal);
}

tl::expected<run_ending, diagnostics> run_to_its_end(foreground_run& planned,
                                                     const run_files& files,
                                                     const arguments& given,
                                                     const environment& host) {
  const auto max_model_calls =
      given.max_model_calls.value_or(given.loading.fallback.max_model_calls);
  allow_descriptors(2 * max_model_calls + 256);
  std::optional<signal_waiter> waiting{std::in_place};
  std::promise<run_result> answered;
  std::error_code unknown;
  core::engine engine{builtin_services(host, given.added,
                                       std::filesystem::read_symlink(
                                           "/proc/self/exe", unknown)),
                      max_model_calls};
  // These two end before the runtime, since they hold the runtime's actors.
  const auto approvals = given.yes ? always_yes() : person_at_terminal();
  const auto events = std::make_shared<event_bus>();
  const auto live = planned.has_steps && !given.quiet
                        ? live_view::if_watched(host, planned.codec)
                        : nullptr;
  if (live)
    events->subscribe(live, when_behind::hold_the_run);
  events->subscribe(
      std::make_shared<progress_view>(given.quiet || live, planned.codec),
      when_behind::drop_events);
  std::promise<cancellation> started;
  files.subscribe(*events,
                  [cancel = started.get_future().share()] { cancel.get()(); });
  auto options = planned.options;
  options.approvals = approvals;
  options.events = events;
  auto plan = engine.plan(std::move(planned.flow), std::move(options));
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
  files.settle(ended.result, planned.codec);
  return ended;
}

} // namespace

tl::expected<run_ending, diagnostics>
run_in_foreground(foreground_run planned, const arguments& given,
                  const environment& host) {
  auto& options = planned.options;
  const auto files = run_files::open(
      {.record = given.record,
       .replay = given.replay,
       .events = given.events,
       .workflow = given.files.empty() ? "" : given.files.front(),
       .option_prefix = "--"},
      planned.kept, planned.codec, options);
  if (!files)
    return tl::unexpected{files.error()};
  options.max_tokens_total = given.max_tokens_total;
  options.timeout = given.timeout;
  return run_to_its_end(planned, *files, given, host);
}

int run_and_conclude(foreground_run planned, const arguments& given,
                     const environment& host) {
  planned.has_steps = true;
  const auto ended = run_in_foreground(std::move(planned), given, host);
  return ended ? conclude(given, *ended) : refuse(given, ended.error());
}

} // namespace troupe::core::cli
