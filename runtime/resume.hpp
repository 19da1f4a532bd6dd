#pragma once

// Taking over a stored run, so that it can be launched again. Everything here
// blocks, so no actor may call it.

#include "actors/base/run_options.hpp"
#include "providers/journal/journal.hpp"

namespace troupe::core {

/// Who starts a run. A journal records it, because it decides where the flow of
/// a resumed run comes from.
struct run_origin {
  enum class kind : std::uint8_t {
    command, ///< The journal holds the workflow's files.
    library, ///< The application has the flow, and the journal its digest.
    server,  ///< `troupe mcp` or `troupe serve`, which has no steps to resume.
  };

  /// Adds the origin to the settings of a new journal.
  void write_into(value& settings) const;

  kind is = kind::command;
  std::string digest; ///< Of a library's flow.
};

/// Sets the input and the variables that a stored run began with.
void restore_inputs(const value& settings, run_options& options);

/// A stored run whose journal is locked, so that nobody else can resume it, and
/// whose old sandboxes are gone.
struct claimed_run {
  /// `name` is a run's id, or `last`. A run is refused unless `claimant` can
  /// supply its flow. The error is `fault::sandbox_lost` if one of the run's
  /// old sandboxes may still exist.
  static result<claimed_run> claim(const std::filesystem::path& state,
                                   const std::string& name,
                                   const run_origin& claimant,
                                   const line_codec& codec,
                                   const environment& host);

  /// Reads a run of the command's that has ended, and claims nothing: its
  /// journal is not locked, and it cannot be reopened.
  static result<claimed_run> only_read(const std::filesystem::path& state,
                                       const std::string& id,
                                       const line_codec& codec);

  /// Reads the journal again if `claim`'s codec could not put a secret back,
  /// since this codec may know more.
  result<void> restore_secrets(const line_codec& codec);

  /// Fails if the run's workflow or input lacks a secret that it held.
  result<void> check_secrets() const;

  /// The result that the run ended with, if it has already succeeded.
  std::optional<run_result> earlier_success() const;

  /// A warning for each thing that may be missing from the journal.
  std::vector<std::string> gaps() const;

  /// Sets the run's id, input, variables and checkpoints in `options`, and
  /// gives the journal to go on writing, which takes over the lock.
  result<std::shared_ptr<journal>> reopen(value changed_settings,
                                          const line_codec& codec,
                                          run_options& options) &&;

  /// The error that says why this run cannot be resumed.
  error refusal(std::string_view why) const;

  std::string id;
  std::filesystem::path folder;
  descriptor file;
  journal_contents contents;
  const char* purpose = "resume"; ///< For `refusal`.
};

} // namespace troupe::core
