#pragma once

// The files that a run's events go to, for the command and the library alike.
// No actor may open them, or settle any.

#include "actors/base/run_options.hpp"
#include "messages/values/diagnostic.hpp"
#include "providers/journal/journal.hpp"

namespace troupe::core {

struct wanted_files {
  std::optional<std::filesystem::path> record;
  std::optional<std::filesystem::path> replay;
  std::optional<std::filesystem::path> events;
  std::filesystem::path workflow; ///< Which none of them may overwrite.
  std::string_view option_prefix; ///< Before an option's name, in a message.
};

class run_files {
public:
  /// Reads the replay, opens the rest, and sets the options that go with them.
  /// No file loses what it holds before the run starts. `kept` may be null.
  static tl::expected<run_files, diagnostics>
  open(const wanted_files& wanted, std::shared_ptr<journal> kept,
       const line_codec& codec, run_options& into);

  bool empty() const { return outputs_.empty(); }

  void subscribe(event_bus& events, cancellation on_journal_failure) const;

  /// Once the stream has closed. It withholds secrets from the error, adds what
  /// could not be written, and drops the workspaces that no resume will need.
  void settle(run_result& result, const line_codec& codec) const;

private:
  struct output {
    std::string what; ///< For a message.
    std::shared_ptr<line_file> file;
  };

  std::shared_ptr<journal> journal_;
  std::vector<output> outputs_;
};

} // namespace troupe::core
