#pragma once

#include "actors/base/run_options.hpp"
#include "messages/values/diagnostic.hpp"
#include "providers/journal/journal.hpp"

namespace troupe::core {

/// The files that the user has named for a run to read or write.
struct run_file_paths {
  std::optional<std::filesystem::path> record;
  std::optional<std::filesystem::path> replay;
  std::optional<std::filesystem::path> events;
  std::filesystem::path workflow; ///< No other file may overwrite this one.
  /// What stands before an option's name in a message, such as `--`.
  std::string_view option_prefix;
  /// Whether an `events` file named `-` means standard output.
  bool dash_is_standard_output = false;
  /// If set, spans go to the collector that these `OTEL_*` variables name.
  std::optional<environment> trace;
};

class tracer;

/// Where a run's events go: its journal, its recording, its event log and its
/// trace. Opening and closing them blocks.
class run_files {
public:
  /// Reads the recording to replay, opens the other files, and sets the
  /// `options` that go with them. No file is emptied before the run starts.
  /// `journal` may be null.
  static tl::expected<run_files, diagnostics>
  open(const run_file_paths& paths, std::shared_ptr<core::journal> journal,
       const line_codec& codec, run_options& options);

  void subscribe(event_bus& events, cancellation on_journal_failure) const;

  /// Call this once the event bus has closed. It withholds secrets from the
  /// result's error and questions, fails the run if a file could not be
  /// written, deletes the workspaces that no resume will need, and sends the
  /// last spans.
  void close(run_result& result, const line_codec& codec) const;

private:
  struct output {
    std::string description; ///< What an error message calls the file.
    std::shared_ptr<line_file> file;
  };

  std::shared_ptr<journal> journal_;
  std::vector<output> outputs_;
  std::shared_ptr<tracer> tracer_;
};

} // namespace troupe::core
