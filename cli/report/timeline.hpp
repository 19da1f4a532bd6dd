#pragma once

// The model of a run that its report shows, built from the journal.

#include "cli/report/images.hpp"
#include "cli/report/texts.hpp"
#include "messages/values/event.hpp"

namespace troupe::core::cli {

/// Microseconds since the run began, leaving out the pause before each resume.
using run_time = std::int64_t;

/// One thing that happened in a step. The entry waited from `start` to `sent`,
/// and worked from `sent` to `end`.
struct timeline_entry {
  /// The kind `life` spans one start of the step to its end. The kinds `model`,
  /// `tool`, `delegation`, `command`, `function`, `approval`, `backoff` and
  /// `provisioning` are activities. The kinds `prompt`, `question`, `answer`
  /// and `warning` take no time.
  std::string_view kind;
  run_time start = 0;
  std::optional<run_time> sent; ///< Empty if the entry only ever waited.
  run_time end = 0;
  text_id state = 0; ///< A status, `recalled`, or 0 if the entry never ended.
  /// The name of the model or the tool. For a prompt, the persona.
  text_id name = 0;
  text_id text = 0; ///< The prompt, reply, result or error.
  std::vector<std::pair<text_id, text_id>> arguments;
  token_usage tokens;
  bool is_reused = false;
  std::vector<image_id> images;
};

/// The row of a step or a sandbox. A path that starts again keeps its row.
struct timeline_row {
  std::optional<std::size_t> parent;
  text_id label = 0; ///< What the row's path adds to its parent's.
  text_id kind = 0;
  text_id agent = 0;
  std::vector<timeline_entry> entries;
};

/// One stretch of the run, from a start or a resume to the last line that it
/// wrote.
struct timeline_segment {
  double began = 0; ///< The start, in Unix seconds.
  run_time start = 0;
  run_time end = 0;
};

/// An approval that the run stopped to wait for.
struct timeline_question {
  std::optional<std::size_t> row;
  text_id id = 0;
  text_id subject = 0;
};

struct timeline {
  report_texts texts;
  report_images images;
  text_id name = 0;
  text_id run = 0;
  text_id state = 0; ///< A status, `running` or `interrupted`.
  text_id error = 0;
  text_id output = 0;
  std::vector<timeline_segment> segments;
  std::vector<timeline_row> rows; ///< A parent comes before its children.
  std::vector<std::pair<std::optional<std::size_t>, text_id>>
      warnings; ///< Each warning has its row, if it has one.
  std::vector<timeline_question> waiting;
  std::map<text_id, model_usage> usage_by_agent;
};

/// Builds a journal's timeline. The secrets that the journal withholds stay
/// hidden, and so do `keys`.
result<timeline> timeline_of(std::string_view journal, bool is_running,
                             const secrets& keys);

} // namespace troupe::core::cli
