#include "cli/foreground_run.hpp"

#include <future>

#include <sys/resource.h>

#include "cli/approvals.hpp"
#include "cli/live/live_view.hpp"
#include "cli/progress.hpp"
#include "cli/signal_waiter.hpp"
#include "cli/terminal.hpp"
#include "providers/sandboxes/watchdog_process.hpp"
#include "providers/state/runs.hpp"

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

/// Cancels the run at the first signal, and exits at the second. Returns once
/// the run's sandboxes are gone, with the signal's number or else 0.
int wait_for_release(signal_waiter& signals, cancel_source& run,
                     live_view* live) {
  const int signal = signals.wait();
  if (signal == 0)
    return 0;
  run.cancel();
  if (live != nullptr)
    live->show_stopping();
  // Each sandbox's watchdog releases it when this process has gone.
  if (signals.wait() != 0)
    exit_at_once(128 + signal);
  return signal;
}

/// After a signal, a reader that has stalled may not keep the process alive.
run_result wait_for_readers(std::future<run_result> answer, int signal) {
  if (signal != 0 &&
      answer.wait_for(std::chrono::seconds{2}) == std::future_status::timeout)
    exit_at_once(128 + signal);
  return answer.get();
}

void apply_command_line(const arguments& given, const environment& host,
                        launch_request& request) {
  request.files = {.record = given.record,
                   .replay = given.replay,
                   .events = given.events,
                   .workflow = given.files.empty() ? "" : given.files.front(),
                   .option_prefix = "--"};
  request.options.max_tokens_total = given.max_tokens_total;
  request.options.timeout = given.timeout;
  request.options.max_cost = given.max_cost;
  request.options.item_limit = given.limit;
  request.options.approves_later = given.approvals.has_value();
  request.reuse = given.reuse.value_or("");
  request.files.dash_is_standard_output = true;
  if (given.trace)
    request.files.trace = host;
}

} // namespace

tl::expected<run_ending, diagnostics> run_in_foreground(launch_request request,
                                                        const arguments& given,
                                                        const environment& host,
                                                        bool has_steps) {
  apply_command_line(given, host, request);
  const auto codec = request.codec;
  const auto state = request.options.state_directory;
  const bool is_kept = request.options.keeps_workspaces;
  const bool names_a_sandbox = !request.flow->run_on.provider.name.empty();
  auto run = pending_run::open(std::move(request));
  if (!run)
    return tl::unexpected{std::move(run.error())};

  const auto max_model_calls =
      given.max_model_calls.value_or(given.loading.fallback.max_model_calls);
  allow_descriptors(2 * max_model_calls + 256);
  std::optional<signal_waiter> signals{std::in_place};
  std::promise<run_result> answered;
  auto answer = answered.get_future();
  std::error_code unknown;
  auto services = builtin_services(
      host, given.added,
      std::filesystem::read_symlink("/proc/self/exe", unknown));
  if (names_a_sandbox)
    services.executor->after({}, copy_guest_ahead);
  core::engine engine{std::move(services), max_model_calls};
  // The approver holds handles of actors, so it ends before the engine does.
  const auto approvals = given.yes ? always_yes() : person_at_terminal();
  const bool events_take_the_terminal =
      given.events == "-" && ::isatty(STDOUT_FILENO) == 1;
  const auto live = has_steps && !given.quiet && !events_take_the_terminal
                        ? live_view::if_watched(host, *codec)
                        : nullptr;
  std::chrono::steady_clock::time_point began;
  run_hooks hooks{
      .approvals = approvals,
      .on_planned =
          [&, id = run->id()](run_plan&) {
            if (is_kept)
              mark_as_last(state, id);
            began = std::chrono::steady_clock::now();
            return result<void>{};
          },
      .on_released = [&] { signals->run_has_ended(); },
      .answer =
          [&](run_result ended) { answered.set_value(std::move(ended)); }};
  if (live)
    hooks.readers.emplace_back(live, when_behind::hold_the_run);
  hooks.readers.emplace_back(
      std::make_shared<progress_view>(given.quiet || live, *codec),
      when_behind::drop_events);
  const auto cancel = hooks.cancel;
  if (auto started = std::move(*run).start(engine, std::move(hooks)); !started)
    return tl::unexpected{std::move(started.error())};

  const int signal = wait_for_release(*signals, *cancel, live.get());
  const auto took = std::chrono::steady_clock::now() - began;
  signals.reset();
  auto ended = wait_for_readers(std::move(answer), signal);
  // The approver and the view join their threads when they end, so no actor may
  // be left to hold them last.
  engine.close();
  return run_ending{std::move(ended), signal, took, has_steps};
}

int run_workflow(launch_request request, const arguments& given,
                 const environment& host) {
  const auto ended = run_in_foreground(std::move(request), given, host, true);
  return ended ? conclude(given, *ended) : refuse(given, ended.error());
}

} // namespace troupe::core::cli
