#pragma once

#include "runtime/api/runtime_state.hpp"
#include "runtime/run_files.hpp"

namespace troupe {

/// What a run of the library's has asked to keep, or to go on from.
struct stored_run {
  /// Opens its files, and sets the options that go with them. It blocks.
  static core::result<stored_run>
  open(const core::private_access::runtime_parts& runtime,
       const core::private_access::workflow_parts& work,
       const run_options& asked, core::run_options& into);

  /// For a run that did not start after all.
  void discard() const;

  core::run_files files;
  std::filesystem::path new_folder;
};

} // namespace troupe
