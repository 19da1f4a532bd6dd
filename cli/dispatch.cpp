#include <csignal>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "messages/values/text.hpp"
#include "providers/builtin.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::core::cli {
namespace {

CLI::Option* add_name(CLI::App& command, const char* flag, const char* type,
                      std::optional<std::string>& into, const char* help) {
  return command
      .add_option_function<std::string>(
          flag, [&into](const std::string& given) { into = given; }, help)
      ->type_name(type)
      ->check([](const std::string& given) {
        return trim(given).empty() ? "it cannot be empty" : "";
      });
}

void add_repeatable(CLI::App& command, const char* flag, const char* type,
                    std::vector<std::string>& into, const char* help) {
  command
      .add_option_function<std::string>(
          flag, [&into](const std::string& given) { into.push_back(given); },
          help)
      ->type_name(type)
      ->trigger_on_parse();
}

void add_placing_options(CLI::App& command, config::load_options& loading) {
  add_name(command, "--run-on", "NAME", loading.run_on,
           "Where tools run, such as docker or sandlock");
  add_name(command, "-C", "DIR", loading.project,
           "Work in this folder, in place");
  add_name(command, "--image", "IMAGE", loading.image, "The container image");
}

void add_loading_options(CLI::App& command, config::load_options& loading) {
  add_placing_options(command, loading);
  add_repeatable(command, "--collect", "GLOB", loading.collect,
                 "Copy these files to artifacts/ at the end");
  add_name(command, "--model", "NAME", loading.model,
           "The model for every agent");
  command.add_flag("--skip-unsupported", loading.skip_unsupported,
                   "Drop what troupe does not support, with a warning");
}

CLI::Option* add_one_file(CLI::App& command, arguments& given) {
  return command
      .add_option_function<std::string>(
          "FILE", [&given](const std::string& file) { given.files = {file}; },
          "A workflow")
      ->type_name("")
      ->required();
}

/// Takes a number from `least` to `most`. CLI11 would read `-1` as a huge one.
template <class Take>
void add_number(CLI::App& command, const char* flag, const char* type,
                double least, double most, Take take, const char* help) {
  const bool whole = type == std::string_view{"N"};
  command
      .add_option_function<std::string>(
          flag, [take](const std::string& given) { take(*to_number(given)); },
          help)
      ->type_name(type)
      ->check([=](const std::string& given) {
        const auto number = to_number(given).value_or(least - 1);
        return number >= least && number <= most &&
                       (!whole || std::trunc(number) == number)
                   ? ""
                   : fmt::format("it must be a {}number from {} to {:.0f}",
                                 whole ? "whole " : "", least, most);
      });
}

/// What `resume` takes as well as `run`.
void add_running_options(CLI::App& command, arguments& given) {
  add_number(
      command, "--max-model-calls", "N", 1, 1e6,
      [&given](double most) {
        given.max_model_calls = static_cast<std::size_t>(most);
      },
      "Requests in flight for each endpoint (64)");
  add_number(
      command, "--max-tokens-total", "N", 1, 1e15,
      [&given](double most) {
        given.max_tokens_total = static_cast<std::uint64_t>(most);
      },
      "Start no model request once the run has used this many tokens");
  add_number(
      command, "--timeout", "SECONDS", 0.001, 1e9,
      [&given](double seconds) {
        given.timeout = std::chrono::milliseconds{std::llround(seconds * 1000)};
      },
      "Fail the run after this long");
  add_name(command, "--events", "FILE", given.events,
           "Write every event as JSON Lines");
  command.add_flag("--yes", given.yes, "Approve whatever asks for approval");
  command.add_flag("--json", given.json, "Print the result as one JSON object");
  command.add_flag("--quiet", given.quiet, "Print no progress");
}

void add_run_options(CLI::App& command, arguments& given) {
  command
      .add_option_function<std::string>(
          "INPUT", [&given](const std::string& input) { given.input = input; },
          "The run's input; - reads standard input")
      ->type_name("");
  add_repeatable(command, "--var", "NAME=VALUE", given.variables,
                 "Set a variable");
  add_name(command, "--record", "FILE", given.record,
           "Write the models' replies, for --replay");
  add_name(command, "--replay", "FILE", given.replay,
           "Take the models' replies from a recording");
  add_running_options(command, given);
}

void add_one_sandbox(CLI::App& command, arguments& given) {
  add_one_file(command, given)
      ->required(false)
      ->description("A workflow, for its sandbox. Its steps do not run");
  add_placing_options(command, given.loading);
}

void add_offering_options(CLI::App& command, arguments& given) {
  add_one_sandbox(command, given);
  add_repeatable(command, "--collect", "GLOB", given.loading.collect,
                 "Copy these files to artifacts/ at the end");
  add_name(command, "--events", "FILE", given.events,
           "Write every event as JSON Lines");
  command.add_flag("--yes", given.yes,
                   "Allow the calls that would need approval");
  command.add_flag("--quiet", given.quiet, "Print no progress");
}

void add_bench_options(CLI::App& command, arguments& given) {
  auto& measured = given.measured;
  add_one_sandbox(command, given);
  add_repeatable(
      command, "--mix", "KINDS", measured.mixes,
      "command, read, write, or a blend: read=8,write=1 (each alone)");
  add_name(command, "--size", "SIZES", measured.sizes,
           "Bytes in each read and write: 512,64K,1M (1K)");
  add_name(command, "--in-flight", "COUNTS", measured.in_flight,
           "Calls in flight (1,8,64; with --rate, at most 64)");
  add_number(
      command, "--seconds", "SECONDS", 0.001, 600,
      [&measured](double seconds) { measured.seconds = seconds; },
      "For each measurement (1)");
  add_number(
      command, "--rate", "CALLS", 0.01, 1e7,
      [&measured](double rate) { measured.rate = rate; },
      "Start this many calls a second, and time each from when it was due");
  add_repeatable(command, "--beside", "N:COMMAND", measured.beside,
                 "Keep N copies of a command running meanwhile");
  add_name(command, "--svg", "FILE", given.svg, "Also draw a plot");
  command.add_flag("--no-journal", given.no_journal,
                   "Write no journal, as the library does by default");
  command.add_flag("--json", given.json, "Print one JSON object");
  command.add_flag("--quiet", given.quiet, "Print no progress");
}

using action = int (*)(arguments&, const environment&);

std::map<std::string, action> add_commands(CLI::App& app, arguments& given) {
  std::map<std::string, action> actions;
  const auto add = [&](const char* name, action does,
                       const char* help) -> CLI::App& {
    actions[name] = does;
    return *app.add_subcommand(name, help);
  };
  auto& running = add("run", run, "Run a workflow");
  auto& validating =
      add("validate", validate, "Report every problem, and start nothing");
  auto& locating =
      add("where", where, "Say where agents think and where their tools run");
  auto& listing = add("runs", runs, "List past runs");
  auto& resuming =
      add("resume", resume, "Go on with a run that did not finish");
  auto& comparing =
      add("diff", diff, "Print what a run changed, as a patch for git apply");
  auto& looking = add("ps", ps, "List live and stray sandboxes");
  auto& stopping =
      add("stop", stop, "End sandboxes, and the runs that own them");
  auto& tidying = add("gc", gc, "Reclaim stray sandboxes and prune old runs");
  add_bench_options(add("bench", bench, "Measure a sandbox's tool calls"),
                    given);

  add_offering_options(
      add("mcp", mcp, "Offer a sandbox's tools to an MCP client on stdio"),
      given);
  auto& serving =
      add("serve", serve, "Offer a sandbox to flows in other processes");
  add_offering_options(serving, given);
  add_name(serving, "--listen", "HOST:PORT", given.listen,
           "Port 0 takes a free one (127.0.0.1:7878)");
  add_name(serving, "--certificates", "DIR", given.certificates,
           "A folder that 'troupe certs' made")
      ->required();
  add_name(
      add("certs", certs, "Make the certificates for serve and its clients"),
      "DIR", "", given.certificates, "A new folder")
      ->required();

  add_one_file(running, given);
  add_one_file(locating, given);
  validating.add_option("FILE", given.files, "Workflows")
      ->type_name("")
      ->required();
  for (auto* command : {&running, &validating, &locating})
    add_loading_options(*command, given.loading);
  for (auto* command : {&resuming, &comparing})
    command->add_option("RUN", given.run, "A run's id, or last")
        ->type_name("")
        ->required();
  add_run_options(running, given);
  add_running_options(resuming, given);
  locating.add_flag("--json", given.json, "Print one JSON object");
  for (auto* command : {&listing, &looking})
    command->add_flag("--json", given.json, "Print one JSON array");
  stopping.add_option("ID", given.sandboxes, "A sandbox's id, or its run's")
      ->type_name("")
      ->excludes(stopping.add_flag("--all", given.all, "Every sandbox"));
  stopping.add_flag("--force", given.force,
                    "Do not wait for its run to copy files back");
  tidying.add_flag("--dry-run", given.dry_run, "Only say what would go");
  add_number(
      tidying, "--older-than", "DAYS", 0, 1e5,
      [&given](double days) { given.older_than_days = days; },
      "Prune the runs last written this long ago (30)");
  return actions;
}

/// A closed standard stream would be the next descriptor opened, and get text.
void fill_standard_streams() {
  for (descriptor spare; (spare = descriptor{::open("/dev/null", O_RDWR)}) &&
                         spare.get() <= STDERR_FILENO;)
    spare.release();
}

int dispatch(std::vector<std::string> words, std::vector<own_provider> added) {
  arguments given{.added = std::move(added)};
  CLI::App app{"Runs workflows of LLM agents whose tools share one sandbox.",
               "troupe"};
  app.set_version_flag("--version", "troupe " TROUPE_VERSION);
  app.require_subcommand(1);
  app.footer("'troupe FILE' is short for 'troupe run FILE'.");
  const auto actions = add_commands(app, given);

  if (words.empty()) {
    print_note(app.help());
    return exit_bad_input;
  }
  if (const auto& first = words.front(); !actions.contains(first) &&
                                         first != "-h" && first != "--help" &&
                                         first != "--version")
    words.insert(words.begin(), "run");
  try {
    std::reverse(words.begin(), words.end()); // As CLI11 takes them.
    app.parse(words);
  } catch (const CLI::Success& asked) {
    return app.exit(asked);
  } catch (const CLI::ParseError& wrong) {
    print_problems({{.what = wrong.what(), .hint = "see 'troupe --help'"}});
    return exit_bad_input;
  }

  const auto host = environment::of_this_process();
  given.defaults_from = config::find_defaults(host);
  return actions.at(app.get_subcommands().front()->get_name())(given, host);
}

} // namespace

diagnostics prepare_to_load(arguments& given) {
  auto& loading = given.loading;
  loading.names = builtin_catalogue(given.added);
  loading.launch_directory = std::filesystem::current_path();
  if (!loading.files)
    loading.files = std::make_shared<config::frozen_files>();
  diagnostics problems;
  loading.fallback = config::load_defaults(given.defaults_from, loading.names,
                                           *loading.files, problems);
  return problems;
}

int main(std::vector<std::string> words, std::vector<own_provider> added) {
  fill_standard_streams();
  // A reader that has gone is reported, and teardown still happens.
  std::signal(SIGPIPE, SIG_IGN);
  // So is a file that reaches the limit on its size.
  std::signal(SIGXFSZ, SIG_IGN);
  // If this were inherited as ignored, a keeper's exit status would be lost.
  std::signal(SIGCHLD, SIG_DFL);
  try {
    return dispatch(std::move(words), std::move(added));
  } catch (const std::exception& failure) {
    print_problems({{.what = failure.what()}});
    return exit_failed;
  }
}

} // namespace troupe::core::cli
