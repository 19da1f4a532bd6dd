#include "cli/usage/grammar.hpp"

#include <fmt/format.h>

#include "cli/usage/completion.hpp"
#include "cli/usage/manual.hpp"
#include "messages/text/text.hpp"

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

/// Adds an option that takes a number from `least` to `most`. CLI11's own
/// parser would read `-1` as a huge number.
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

/// Adds the options that `run` and `resume` share.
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
  add_number(
      command, "--max-cost", "DOLLARS", 0.000001, 1e9,
      [&given](double most) { given.max_cost = most; },
      "Start no model request once the run has cost this much");
  add_name(command, "--reuse", "RUN", given.reuse,
           "Take the replies to equal requests from an earlier run");
  add_name(command, "--events", "FILE", given.events,
           "Write every event as JSON Lines; - is standard output");
  command.add_flag("--trace", given.trace,
                   "Send OpenTelemetry spans, as the OTEL_* variables say");
  add_name(command, "--approvals", "later", given.approvals,
           "With nobody to ask, stop and wait for resume --approve")
      ->check([](const std::string& when) {
        return when == "later" ? "" : "the only choice is 'later'";
      });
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
  add_number(
      command, "--limit", "N", 1, 1e9,
      [&given](double most) { given.limit = static_cast<std::size_t>(most); },
      "Take only the first items of each outermost loop");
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
           "Write every event as JSON Lines")
      ->check([](const std::string& file) {
        return file == "-" ? "this command needs its standard output" : "";
      });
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

void add_run_id(CLI::App& command, arguments& given) {
  command.add_option("RUN", given.run, "A run's id, or last")
      ->type_name("")
      ->required();
}

/// Adds commands under one heading of the help.
struct help_section {
  CLI::App& add(const char* name, action does, const char* help,
                std::initializer_list<const char*> examples) const {
    whole.actions[name] = std::move(does);
    std::string footer = "Examples:";
    for (const auto* example : examples)
      footer += fmt::format("\n  troupe {}", example);
    return *whole.app.add_subcommand(name, help)
                ->group(heading)
                ->footer(footer);
  }

  grammar& whole;
  const char* heading;
};

void add_workflow_commands(const help_section& to, arguments& given) {
  to.add("init", init, "Write a starter workflow in this folder", {"init"});
  auto& running =
      to.add("run", run, "Run a workflow",
             {"run troupe.yaml", "troupe.yaml 'an input' --var tone=dry --json",
              "troupe.yaml --run-on docker --model gpt-6-luna"});
  auto& validating =
      to.add("validate", validate, "Report every problem, and start nothing",
             {"validate troupe.yaml"});
  auto& locating =
      to.add("where", where, "Say where agents think and where their tools run",
             {"where troupe.yaml", "where troupe.yaml --run-on docker --json"});
  add_one_file(running, given);
  add_one_file(locating, given);
  validating.add_option("FILE", given.files, "Workflows")
      ->type_name("")
      ->required();
  for (auto* command : {&running, &validating, &locating})
    add_loading_options(*command, given.loading);
  add_run_options(running, given);
  locating.add_flag("--json", given.json, "Print one JSON object");
}

void add_commands_on_past_runs(const help_section& to, arguments& given) {
  to.add("runs", runs, "List past runs", {"runs", "runs --json"})
      .add_flag("--json", given.json, "Print one JSON array");
  auto& resuming =
      to.add("resume", resume, "Go on with a run that did not finish",
             {"resume last", "resume last --max-tokens-total 2000000",
              "resume last --approve 5d41402abc4b"});
  auto& reporting =
      to.add("report", report,
             "Write a run's timeline and conversations as a web page",
             {"report last", "report last -o run.html"});
  auto& comparing =
      to.add("diff", diff, "Print what a run changed, as a patch for git apply",
             {"diff last | git apply"});
  for (auto* command : {&resuming, &reporting, &comparing})
    add_run_id(*command, given);
  add_name(comparing, "--item", "N", given.item,
           "The patch of one branch, of a step that does not merge them all");
  add_running_options(resuming, given);
  add_repeatable(resuming, "--var", "NAME=VALUE", given.variables,
                 "Give again a variable that was not stored, being a secret");
  add_repeatable(resuming, "--approve", "ID", given.approved,
                 "Say yes to one question that the run is waiting for");
  add_repeatable(resuming, "--deny", "ID", given.denied,
                 "Say no to one question that the run is waiting for");
  add_name(reporting, "-o,--output", "FILE", given.output,
           "Where the page goes; - is standard output");
}

void add_sandbox_commands(const help_section& to, arguments& given) {
  to.add("ps", ps, "List live and stray sandboxes", {"ps"})
      .add_flag("--json", given.json, "Print one JSON array");
  auto& executing =
      to.add("exec", exec,
             "Run a command in a run's sandbox, or on a copy of its files",
             {"exec last -- ls -l"});
  add_run_id(executing, given);
  executing.add_option("COMMAND", given.words, "After --. By default, a shell")
      ->type_name("");
  add_name(executing, "--item", "N", given.item,
           "In the sandbox of one running branch");
  add_repeatable(executing, "--var", "NAME=VALUE", given.variables,
                 "Give again a variable that was not stored, being a secret");
  auto& stopping =
      to.add("stop", stop, "End sandboxes, and the runs that own them",
             {"stop --all"});
  stopping.add_option("ID", given.sandboxes, "A sandbox's id, or its run's")
      ->type_name("")
      ->excludes(stopping.add_flag("--all", given.all, "Every sandbox"));
  stopping.add_flag("--force", given.force,
                    "Do not wait for its run to copy files back");
  auto& collecting =
      to.add("gc", gc, "Reclaim stray sandboxes, and prune old runs and caches",
             {"gc --dry-run", "gc --older-than 7"});
  collecting.add_flag("--dry-run", given.dry_run, "Only say what would go");
  add_number(
      collecting, "--older-than", "DAYS", 0, 1e5,
      [&given](double days) { given.older_than_days = days; },
      "Prune what was last used this long ago (30)");
  add_bench_options(
      to.add("bench", bench, "Measure a sandbox's tool calls",
             {"bench --run-on local --seconds 0.1",
              "bench --run-on docker --mix read=8,write=1 --in-flight 64"}),
      given);
}

void add_offering_commands(const help_section& to, arguments& given) {
  add_offering_options(
      to.add("mcp", mcp, "Offer a sandbox's tools to an MCP client on stdio",
             {"mcp --run-on sandlock"}),
      given);
  auto& serving =
      to.add("serve", serve, "Offer a sandbox to flows in other processes",
             {"serve --run-on docker --certificates certs"});
  add_offering_options(serving, given);
  add_name(serving, "--listen", "HOST:PORT", given.listen,
           "Port 0 takes a free one (127.0.0.1:7878)");
  add_name(serving, "--certificates", "DIR", given.certificates,
           "A folder that 'troupe certs' made")
      ->required();
  auto& certifying =
      to.add("certs", certs, "Make the certificates for serve and its clients",
             {"certs certs", "certs named --host build.example"});
  add_name(certifying, "DIR", "", given.certificates, "A new folder")
      ->required();
  add_repeatable(certifying, "--host", "NAME", given.hosts,
                 "A name or an address of the server, for clients to check");
}

void add_setup_commands(const help_section& to, arguments& given) {
  const auto& whole = to.whole;
  to.add("doctor", doctor,
         "Say which providers and models work here, at no cost", {"doctor"});
  to.add("schema", schema,
         "Print the JSON Schema of workflow files, for editors",
         {"schema > troupe.schema.json"});
  to.add("completion", completion, "Print a shell's completion script",
         {"completion bash > troupe.bash"})
      .add_option("SHELL", given.shell, "bash, zsh or fish")
      ->type_name("")
      ->required();
  to.add("manual", [&whole](auto&, auto&) { return print_manual(whole); },
         "Print the manual page", {"manual > troupe.1"});
}

} // namespace

grammar::grammar(arguments& given)
    : app("Runs workflows of LLM agents whose tools share one sandbox.",
          "troupe") {
  app.set_version_flag("--version", "troupe " TROUPE_VERSION,
                       "Print the version");
  app.set_help_flag("-h,--help", "Print this help");
  app.require_subcommand(1);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.get_formatter()->label("REQUIRED", "");
  app.get_formatter()->label("Positionals", "Arguments");
  app.get_formatter()->column_width(26);
  add_workflow_commands({*this, "Workflows"}, given);
  add_commands_on_past_runs({*this, "Past runs"}, given);
  add_sandbox_commands({*this, "Sandboxes"}, given);
  add_offering_commands({*this, "Sharing a sandbox"}, given);
  add_setup_commands({*this, "Setting up"}, given);
  app.footer("'troupe FILE' is short for 'troupe run FILE'. To begin:\n"
             "  troupe init\n  troupe troupe.yaml\n"
             "'troupe COMMAND --help' has a command's options, with examples.");
}

const CLI::App* grammar::command_named(std::string_view name) const {
  for (const auto* command : commands())
    if (command->get_name() == name)
      return command;
  return nullptr;
}

std::vector<std::string> grammar::command_names() const {
  std::vector<std::string> names;
  for (const auto* command : commands())
    names.push_back(command->get_name());
  return names;
}

std::vector<std::string> option_names(const CLI::App& command) {
  std::vector<std::string> names;
  for (const auto* option : command.get_options())
    if (option->nonpositional())
      names.push_back(option->get_name());
  return names;
}

} // namespace troupe::core::cli
