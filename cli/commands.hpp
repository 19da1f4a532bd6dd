#pragma once

#include "config/load.hpp"
#include "providers/builtin.hpp"

namespace troupe::cli {

/// After a signal, the status is 128 plus its number.
enum exit_status : int {
  exit_succeeded = 0,
  exit_failed = 1,
  exit_bad_input = 2, ///< Nothing was started.
  exit_unreleased = 3,
};

/// The command line, parsed.
struct arguments {
  std::vector<std::string> files;
  std::optional<std::string> input;
  std::vector<std::string> variables; ///< As `NAME=VALUE`.
  std::optional<std::string> events;
  std::optional<std::size_t> max_model_calls;
  config::load_options loading;
  std::vector<own_provider> added;
  bool yes = false;
  bool json = false;
  bool quiet = false;
};

int run(const arguments& given, const environment& host);
int validate(const arguments& given);
int where(const arguments& given);
int diff(const std::string& run, const environment& host);

/// The whole command, given the words after its name.
int main(std::vector<std::string> words, std::vector<own_provider> added = {});

} // namespace troupe::cli
