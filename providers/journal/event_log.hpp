#pragma once

// The JSON form of events, and the writer of the `--events` file.

#include "providers/journal/line_file.hpp"
#include "providers/journal/stored_line.hpp"

namespace troupe::core {

/// The `v` field of every line. The version changes only if a field's meaning
/// does.
inline constexpr int event_format_version = 1;

value as_json(const event& happened);
value as_json(const run_result& result);

/// The `cost` is null if a model was called whose price is unknown.
value as_json(const model_usage& usage);

/// Adds an event to a journal line without its long fields. Those are in the
/// event's checkpoint, or can be worked out from the checkpoints.
void add_in_brief(stored_line& line, const event& happened);

/// Adds the event's checkpoint, if it has one, as the fields `note` (the name)
/// and `content`. A `call_sent` has a name and no content.
void add_any_checkpoint(stored_line& line, const event& happened);

/// Writes the public events as JSON Lines. A new run replaces what the file
/// held, and a resumed run adds to it.
class event_log final : public line_file {
public:
  /// A borrowed file, such as standard output, is only ever added to.
  event_log(descriptor file, line_codec codec, bool is_borrowed = false)
      : line_file(std::move(file)), codec_(std::move(codec)),
        is_borrowed_(is_borrowed) {}

  bool wants(const event& happened) const override;
  void read(const event& happened) override;

private:
  line_codec codec_;
  bool is_borrowed_;
};

} // namespace troupe::core
