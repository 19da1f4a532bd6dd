#pragma once

// Beginning a run's journal and going on with one, for the command and the
// library alike. All of it blocks, so no actor may call it.

#include "actors/base/run_options.hpp"
#include "providers/journal/journal.hpp"

namespace troupe::core {

/// It keeps the run's input and variables beside `settings`.
result<std::shared_ptr<journal>> begin_journal(const run_options& options,
                                               const std::string& name,
                                               value settings,
                                               const line_codec& codec);

/// An earlier run, which nobody else can resume meanwhile.
struct claimed_run {
  /// `name` is an id, or `last`.
  static result<claimed_run> claim(const std::filesystem::path& state,
                                   const std::string& name,
                                   const line_codec& codec);

  /// Again, for a codec that knows more keys.
  result<void> read(const line_codec& codec);

  /// Sets the id, input, variables and past of the run that goes on. The claim
  /// passes to the journal, and the notes to `into`; the rest of `past` stays.
  result<std::shared_ptr<journal>>
  go_on(value changed_settings, const line_codec& codec, run_options& into);

  /// Warnings of what may be missing from its past.
  std::vector<std::string> gaps() const;

  /// The error that says it cannot be resumed.
  error refusal(std::string_view why) const;

  std::string id;
  std::filesystem::path folder;
  descriptor file;
  journal_contents contents;
};

} // namespace troupe::core
