// Parses the command line and calls the chosen command.

#include <csignal>
#include <new>

#include <fmt/format.h>

#include "cli/terminal.hpp"
#include "cli/usage/completion.hpp"
#include "flows/suggest.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::core::cli {
namespace {

/// Opens /dev/null on any closed standard stream. Otherwise the next file
/// opened would take that number, and receive the command's output.
void fill_standard_streams() {
  for (descriptor spare; (spare = descriptor{::open("/dev/null", O_RDWR)}) &&
                         spare.get() <= STDERR_FILENO;)
    spare.release();
}

/// No thread can go on without memory, and most cannot report its lack. The
/// sandboxes' watchdogs release them once this process has gone.
[[noreturn]] void end_for_lack_of_memory() {
  write_all(STDERR_FILENO,
            "\ntroupe: error: out of memory. The sandboxes are being released, "
            "and 'troupe resume last' goes on from here. A lower max_workers, "
            "or 'results' on a loop, needs less.\n");
  ::_exit(exit_failed);
}

/// A first word that is not a command names a file. This reports a word that
/// looks like neither.
std::optional<diagnostic> mistyped_command(const grammar& known,
                                           const std::string& word) {
  if (std::error_code ignored;
      word.find_first_of("./") != word.npos || word.starts_with('-') ||
      std::filesystem::is_regular_file(word, ignored) ||
      std::filesystem::is_other(word, ignored))
    return std::nullopt;
  const auto meant = closest(word, known.command_names());
  return diagnostic{
      .what = fmt::format("'{}' is neither a command nor a file", word),
      .hint = meant ? fmt::format("did you mean 'troupe {}'?", *meant)
                    : "see 'troupe --help'"};
}

diagnostic bad_usage(const CLI::App& command, const CLI::ParseError& wrong) {
  const auto see_help =
      fmt::format("see 'troupe {} --help'", command.get_name());
  for (const auto& word : command.remaining()) {
    if (!word.starts_with('-') || word == "--")
      continue;
    const auto name = word.substr(0, word.find('='));
    const auto meant = closest(name, option_names(command));
    return {.what =
                fmt::format("{} has no option {}", command.get_name(), name),
            .hint = meant ? fmt::format("did you mean {}?", *meant) : see_help};
  }
  return {.what = wrong.what(), .hint = see_help};
}

int dispatch(std::vector<std::string> words, std::vector<own_provider> added) {
  arguments given{.added = std::move(added)};
  grammar known{given};
  const auto host = environment::of_this_process();
  if (words.empty()) {
    print_note(known.app.help());
    return exit_bad_input;
  }
  if (words.front() == asks_for_completions)
    return print_completions(known, {words.begin() + 1, words.end()}, given,
                             host);
  if (words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  if (const auto& first = words.front(); !known.actions.contains(first) &&
                                         first != "-h" && first != "--help" &&
                                         first != "--version") {
    if (const auto slip = mistyped_command(known, first)) {
      print_problems({*slip});
      return exit_bad_input;
    }
    words.insert(words.begin(), "run");
  }
  const auto name = words.front();
  // CLI11 would take a word of the command such as `[a,b]` for a list.
  const auto mark =
      name == "exec" ? std::ranges::find(words, "--") : words.end();
  const std::vector<std::string> as_typed{mark == words.end() ? mark : mark + 1,
                                          words.end()};
  words.erase(mark, words.end());
  try {
    std::reverse(words.begin(), words.end()); // CLI11 takes them in reverse.
    known.app.parse(words);
  } catch (const CLI::Success& asked) {
    return known.app.exit(asked);
  } catch (const CLI::ParseError& wrong) {
    const auto* command = known.command_named(name);
    print_problems({command != nullptr ? bad_usage(*command, wrong)
                                       : diagnostic{.what = wrong.what()}});
    return exit_bad_input;
  }
  given.words.insert(given.words.end(), as_typed.begin(), as_typed.end());
  given.defaults_from = config::find_defaults(host);
  return known.actions.at(name)(given, host);
}

} // namespace

diagnostics prepare_to_load(arguments& given) {
  auto& loading = given.loading;
  loading.catalogue = builtin_catalogue(given.added);
  loading.launch_directory = std::filesystem::current_path();
  if (!loading.files)
    loading.files = std::make_shared<config::frozen_files>();
  diagnostics problems;
  loading.fallback = config::load_defaults(
      given.defaults_from, loading.catalogue, *loading.files, problems);
  return problems;
}

bool load_defaults_or_report(arguments& given) {
  const auto problems = prepare_to_load(given);
  print_problems(problems);
  return !has_errors(problems);
}

int main(std::vector<std::string> words, std::vector<own_provider> added) {
  fill_standard_streams();
  std::set_new_handler(end_for_lack_of_memory);
  // A write to a closed pipe must be an error, so that teardown still happens.
  std::signal(SIGPIPE, SIG_IGN);
  // The same holds for a file that reaches its size limit.
  std::signal(SIGXFSZ, SIG_IGN);
  // If SIGCHLD were inherited as ignored, a watchdog's exit status would be
  // lost.
  std::signal(SIGCHLD, SIG_DFL);
  try {
    return dispatch(std::move(words), std::move(added));
  } catch (const std::exception& failure) {
    print_problems({{.what = failure.what()}});
    return exit_failed;
  }
}

} // namespace troupe::core::cli
