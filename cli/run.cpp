#include <future>

#include <fmt/format.h>
#include <sys/resource.h>

#include "actors/runtime.hpp"
#include "cli/approvals.hpp"
#include "cli/commands.hpp"
#include "cli/interruptions.hpp"
#include "cli/progress.hpp"
#include "cli/terminal.hpp"
#include "messages/values/text.hpp"
#include "providers/builtin.hpp"
#include "providers/store/event_log.hpp"
#include "providers/store/host_files.hpp"
#include "providers/store/runs.hpp"

namespace troupe::cli {
namespace {

struct ending {
  run_result result;
  int signal = 0;
};

shared_value read_input(const arguments& given, diagnostics& problems) {
  if (given.input != "-")
    return given.input ? share(*given.input) : nullptr;
  auto text = read_all(STDIN_FILENO, largest_payload);
  if (!text) {
    problems.push_back(
        {.what = "cannot read standard input: " + text.error().message});
    return nullptr;
  }
  // As `$(...)` would: the last line's end is not part of the input.
  if (text->ends_with('\n'))
    text->resize(text->size() - (text->ends_with("\r\n") ? 2 : 1));
  return share(std::move(*text));
}

bindings read_variables(const arguments& given, diagnostics& problems) {
  bindings all;
  for (const std::string_view pair : given.variables) {
    const auto equals = pair.find('=');
    const auto name = trim(pair.substr(0, equals));
    if (equals == std::string_view::npos || name.empty())
      problems.push_back(
          {.what = fmt::format("--var takes NAME=VALUE, not '{}'", pair)});
    else
      all.insert_or_assign(std::string{name}, share(pair.substr(equals + 1)));
  }
  return all;
}

std::shared_ptr<event_log> open_log(const arguments& given,
                                    diagnostics& problems) {
  std::error_code ignored;
  if (std::filesystem::equivalent(*given.events, given.files.front(),
                                  ignored)) {
    problems.push_back(
        {.what = "--events would overwrite the workflow itself"});
    return nullptr;
  }
  descriptor file{::open(given.events->c_str(),
                         O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC,
                         0600)};
  if (!file)
    problems.push_back({.what = fmt::format("cannot write events to {}: {}",
                                            *given.events, reason())});
  return std::make_shared<event_log>(std::move(file));
}

/// Each model request in flight holds a socket.
void allow_descriptors(std::size_t wanted) {
  if (rlimit limit{};
      ::getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < wanted) {
    limit.rlim_cur = std::min<rlim_t>(wanted, limit.rlim_max);
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
}

tl::expected<ending, diagnostics> perform(std::shared_ptr<const flow> whole,
                                          run_options options,
                                          const arguments& given,
                                          const environment& host) {
  const auto max_model_calls =
      given.max_model_calls.value_or(given.loading.fallback.max_model_calls);
  allow_descriptors(2 * max_model_calls + 256);
  interruptions waiting;
  std::promise<run_result> answered;
  runtime engine{builtin_services(host, given.added), max_model_calls};
  // Ended before the runtime, since its questions hold the runtime's actors.
  const auto approvals = given.yes ? always_yes() : person_at_terminal();
  options.approvals = approvals;
  const auto cancel = engine.start(std::move(whole), std::move(options),
                                   [&](run_result result) {
                                     answered.set_value(std::move(result));
                                     waiting.run_has_ended();
                                   });
  if (!cancel)
    return tl::unexpected{cancel.error()};
  const int signal = waiting.wait();
  if (signal != 0) {
    (*cancel)();
    // Told twice: leave now. Each sandbox's keeper finishes the job.
    if (waiting.wait() != 0)
      ::_exit(128 + signal);
  }
  return ending{answered.get_future().get(), signal};
}

/// After a signal, a reader that has stalled may not keep the process alive.
void close(event_stream& events, int signal) {
  if (signal == 0)
    return events.close();
  const auto closed = std::async(std::launch::async, [&] { events.close(); });
  if (closed.wait_for(std::chrono::seconds{2}) == std::future_status::timeout)
    ::_exit(128 + signal);
}

int refuse(const arguments& given, const diagnostics& problems) {
  print_problems(problems);
  const auto first =
      std::find_if(problems.begin(), problems.end(), [](const auto& each) {
        return each.level == severity::error;
      });
  if (given.json)
    print_result(to_json(as_json(run_result{.error = first->what})) + "\n");
  return exit_bad_input;
}

int report(const arguments& given, const ending& ended) {
  const auto& result = ended.result;
  const bool succeeded = result.state == status::succeeded;
  for (const auto& folder : result.kept_files)
    if (!given.quiet)
      print_note(fmt::format("The workspace is kept in {}\n", folder.string()));
  if (result.state == status::cancelled)
    print_note("troupe: cancelled\n");
  else if (!succeeded)
    print_note(fmt::format("troupe: error: {}\n", result.error));
  for (const auto& stray : result.unreleased)
    print_note(fmt::format("troupe: error: {}\n", stray));
  const bool printed = given.json
                           ? print_result(to_json(as_json(result)) + "\n")
                       : succeeded ? print_result(result.output + "\n")
                                   : true;
  if (!result.unreleased.empty())
    return exit_unreleased;
  if (ended.signal != 0)
    return 128 + ended.signal;
  return succeeded && printed ? exit_succeeded : exit_failed;
}

} // namespace

int run(const arguments& given, const environment& host) {
  auto [whole, problems] =
      config::load_flow(given.files.front(), given.loading);
  run_options options{.variables = read_variables(given, problems),
                      .launch_directory = given.loading.launch_directory,
                      .state_directory = config::state_directory(host)};
  if (!has_errors(problems))
    options.input = read_input(given, problems);
  if (!options.input && options.variables.contains("input"))
    options.input = options.variables["input"];
  const auto log = given.events && !has_errors(problems)
                       ? open_log(given, problems)
                       : nullptr;
  if (has_errors(problems))
    return refuse(given, problems);
  print_problems(problems);

  const auto events = std::make_shared<event_stream>();
  events->subscribe(std::make_shared<progress_view>(given.quiet),
                    when_behind::drop_events);
  events->subscribe(last_run_marker(options.state_directory),
                    when_behind::hold_the_run);
  if (log)
    events->subscribe(log, when_behind::hold_the_run);
  options.events = events;
  auto ended = perform(std::move(whole), std::move(options), given, host);
  close(*events, ended ? ended->signal : 0);
  if (!ended)
    return refuse(given, ended.error());
  if (auto& result = ended->result; log && log->failure()) {
    result.state = status::failed;
    result.error += fmt::format("{}cannot write events to {}: {}",
                                result.error.empty() ? "" : "; and ",
                                *given.events, *log->failure());
  }
  return report(given, *ended);
}

} // namespace troupe::cli
