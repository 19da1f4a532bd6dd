#pragma once

// A run as its report shows it.

#include "cli/report/texts.hpp"
#include "messages/values/event.hpp"

namespace troupe::core::cli {

/// Microseconds of the run, leaving out the time before each resume.
using run_time = std::int64_t;

/// One thing that happened in a step. It waited from `start` to `sent`, and
/// worked from there to `end`.
struct timeline_entry {
  /// `life`, from a start of the step to its end; `model`, `tool`, `command`,
  /// `function`, `approval`, `backoff` or `provisioning`; or, taking no time,
  /// `prompt` or `warning`.
  std::string_view kind;
  run_time start = 0;
  std::optional<run_time> sent; ///< Nothing if it only ever waited.
  run_time end = 0;
  text_id state = 0; ///< A status, `recalled`, or 0 if it never ended.
  text_id name = 0;  ///< Of the model or the tool. For a prompt, the persona.
  text_id text = 0;  ///< The prompt, reply, result or error.
  std::vector<std::pair<text_id, text_id>> arguments;
  token_usage tokens;
};

/// A step, or a sandbox. A path that starts again is still one row.
struct timeline_row {
  std::optional<std::size_t> parent;
  text_id label = 0; ///< What its path adds to its parent's.
  text_id kind = 0;
  text_id agent = 0;
  std::vector<timeline_entry> entries;
};

/// The run from one start, or resume, to the last that is known of it.
struct timeline_sitting {
  double began = 0; ///< In Unix seconds.
  run_time start = 0;
  run_time end = 0;
};

struct timeline {
  report_texts texts;
  text_id name = 0;
  text_id run = 0;
  text_id state = 0; ///< A status, `running` or `interrupted`.
  text_id error = 0;
  text_id output = 0;
  std::vector<timeline_sitting> sittings;
  std::vector<timeline_row> rows; ///< A parent comes before its children.
  std::vector<std::pair<std::optional<std::size_t>, text_id>>
      warnings; ///< With a row.
  std::map<text_id, model_usage> usage_by_agent;
};

/// The keys that the journal withholds stay withheld, and so do `keys`.
result<timeline> timeline_of(std::string_view journal, bool is_running,
                             const secrets& keys);

} // namespace troupe::core::cli
