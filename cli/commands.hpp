#pragma once

// The commands of `troupe`, and their parsed arguments. Each command is in the
// file of its name in cli/commands, and returns its exit status.

#include "cli/bench/bench_matrix.hpp"
#include "config/load.hpp"
#include "providers/builtin.hpp"

namespace troupe::core::cli {

/// The command's exit statuses. After a signal, the status is 128 plus the
/// signal's number.
enum exit_status : int {
  exit_succeeded = 0,
  exit_failed = 1,
  exit_bad_input = 2, ///< Nothing was started.
  exit_unreleased = 3,
  exit_waiting = 4, ///< The run needs an approval, and can be resumed with it.
  exit_command_lost =
      125, ///< `troupe exec` did not learn how its command ended.
};

/// The command line, parsed.
struct arguments {
  std::vector<std::string> files;
  std::optional<std::string> input;
  std::vector<std::string> variables; ///< Each is `NAME=VALUE`.
  std::optional<std::string> events;
  std::optional<std::string> record;
  std::optional<std::string> replay;
  std::optional<std::size_t> max_model_calls;
  std::optional<std::uint64_t> max_tokens_total;
  std::optional<std::chrono::milliseconds> timeout;
  std::optional<double> max_cost;
  std::optional<std::size_t> limit;
  std::optional<std::string> reuse;
  std::optional<std::string> approvals; ///< The only choice is `later`.
  std::vector<std::string> approved;
  std::vector<std::string> denied;
  config::load_options loading;
  config::default_sources defaults_from;
  std::vector<own_provider> added;
  std::string run; ///< A run's id, or `last`.
  /// The ids of sandboxes, or of their runs.
  std::vector<std::string> sandboxes;
  bench_matrix measured;
  std::optional<std::string> svg;
  std::optional<std::string> listen;
  std::optional<std::string> certificates;
  std::vector<std::string> hosts; ///< For a server's certificate.
  std::optional<std::string> output;
  std::optional<std::string> item; ///< A branch's number, or its patch's name.
  std::vector<std::string> words;  ///< The command for `troupe exec`.
  std::string shell;
  double older_than_days = 30;
  bool no_journal = false;
  bool all = false;
  bool force = false;
  bool dry_run = false;
  bool yes = false;
  bool json = false;
  bool quiet = false;
  bool trace = false;
};

/// Completes `given.loading` with the catalogue and the user's defaults.
diagnostics prepare_to_load(arguments& given);

/// Calls `prepare_to_load` and prints its diagnostics. Returns false on an
/// error.
bool load_defaults_or_report(arguments& given);

int init(arguments& given, const environment& host);
int run(arguments& given, const environment& host);
int resume(arguments& given, const environment& host);
int validate(arguments& given, const environment& host);
int where(arguments& given, const environment& host);
int report(arguments& given, const environment& host);
int diff(arguments& given, const environment& host);
int exec(arguments& given, const environment& host);
int bench(arguments& given, const environment& host);
int mcp(arguments& given, const environment& host);
int serve(arguments& given, const environment& host);
int certs(arguments& given, const environment& host);
int runs(arguments& given, const environment& host);
int ps(arguments& given, const environment& host);
int stop(arguments& given, const environment& host);
int gc(arguments& given, const environment& host);
int doctor(arguments& given, const environment& host);
int schema(arguments& given, const environment& host);
int completion(arguments& given, const environment& host);

/// Runs the `troupe` command, given the words after the program's name.
int main(std::vector<std::string> words, std::vector<own_provider> added = {});

} // namespace troupe::core::cli
