#pragma once

#include "library/engine.hpp"
#include "providers/store/journal.hpp"

namespace troupe {

/// The files that a run has asked for: its journal, and a recording.
struct run_files {
  /// Opens them, and sets the options that go with them. It blocks.
  static core::result<run_files>
  open(const core::insider::runtime_parts& runtime, const run_options& asked,
       const std::string& name, core::run_options& into);

  /// For a run that did not start after all.
  void discard() const;

  /// Why one could not be written, once the run's events have all been read.
  std::optional<std::string> failure() const;

  std::shared_ptr<core::journal> journal;
  std::shared_ptr<core::line_file> recording;
  std::filesystem::path new_folder;
};

} // namespace troupe
