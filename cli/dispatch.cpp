#include <csignal>

#include <CLI/CLI.hpp>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "messages/values/text.hpp"
#include "providers/builtin.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::cli {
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

void add_loading_options(CLI::App& command, config::load_options& loading) {
  add_name(command, "--run-on", "NAME", loading.run_on,
           "Where tools run, such as docker or sandlock");
  add_name(command, "-C", "DIR", loading.project,
           "Work in this folder, in place");
  add_repeatable(command, "--collect", "GLOB", loading.collect,
                 "Copy these files to artifacts/ at the end");
  add_name(command, "--image", "IMAGE", loading.image, "The container image");
  add_name(command, "--model", "NAME", loading.model,
           "The model for every agent");
  command.add_flag("--skip-unsupported", loading.skip_unsupported,
                   "Drop what troupe does not support, with a warning");
}

void add_one_file(CLI::App& command, arguments& given) {
  command
      .add_option_function<std::string>(
          "FILE", [&given](const std::string& file) { given.files = {file}; },
          "A workflow")
      ->type_name("")
      ->required();
}

void add_run_options(CLI::App& command, arguments& given) {
  command
      .add_option_function<std::string>(
          "INPUT", [&given](const std::string& input) { given.input = input; },
          "The run's input; - reads standard input")
      ->type_name("");
  add_repeatable(command, "--var", "NAME=VALUE", given.variables,
                 "Set a variable");
  command
      .add_option_function<int>(
          "--max-model-calls",
          [&given](int most) { given.max_model_calls = most; },
          "Requests in flight for each endpoint (64)")
      ->type_name("N")
      ->check(CLI::Range(1, 1'000'000).description(""));
  add_name(command, "--events", "FILE", given.events,
           "Write every event as JSON Lines");
  command.add_flag("--yes", given.yes, "Approve whatever asks for approval");
  command.add_flag("--json", given.json, "Print the result as one JSON object");
  command.add_flag("--quiet", given.quiet, "Print no progress");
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
  auto& running = *app.add_subcommand("run", "Run a workflow");
  auto& validating = *app.add_subcommand(
      "validate", "Report every problem, and start nothing");
  auto& locating = *app.add_subcommand(
      "where", "Say where agents think and where their tools run");
  std::string past_run;
  auto& comparing = *app.add_subcommand(
      "diff", "Print what a run changed, as a patch for git apply");
  comparing.add_option("RUN", past_run, "A run's id, or last")
      ->type_name("")
      ->required();
  add_one_file(running, given);
  add_one_file(locating, given);
  validating.add_option("FILE", given.files, "Workflows")
      ->type_name("")
      ->required();
  for (auto* command : {&running, &validating, &locating})
    add_loading_options(*command, given.loading);
  add_run_options(running, given);
  locating.add_flag("--json", given.json, "Print one JSON object");

  const std::set<std::string> not_files{"run", "validate", "where",    "diff",
                                        "-h",  "--help",   "--version"};
  if (words.empty()) {
    print_note(app.help());
    return exit_bad_input;
  }
  if (!not_files.contains(words.front()))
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
  if (comparing.parsed())
    return diff(past_run, host);
  diagnostics problems;
  given.loading.names = builtin_catalogue(given.added);
  given.loading.launch_directory = std::filesystem::current_path();
  given.loading.fallback =
      config::load_defaults(host, given.loading.names, problems);
  print_problems(problems);
  if (has_errors(problems))
    return exit_bad_input;
  return running.parsed()      ? run(given, host)
         : validating.parsed() ? validate(given)
                               : where(given);
}

} // namespace

int main(std::vector<std::string> words, std::vector<own_provider> added) {
  fill_standard_streams();
  // A reader that has gone is reported, and teardown still happens.
  std::signal(SIGPIPE, SIG_IGN);
  // If this were inherited as ignored, a keeper's exit status would be lost.
  std::signal(SIGCHLD, SIG_DFL);
  try {
    return dispatch(std::move(words), std::move(added));
  } catch (const std::exception& failure) {
    print_problems({{.what = failure.what()}});
    return exit_failed;
  }
}

} // namespace troupe::cli
