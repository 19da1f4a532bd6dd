#pragma once

#include "providers/journal/line_file.hpp"
#include "providers/journal/stored_line.hpp"

namespace troupe::core {

/// The `v` of every line. It changes only if a field's meaning does.
inline constexpr int event_format_version = 1;

value as_json(const event& happened);
value as_json(const run_result& result);

/// Adds the event without what is long, which is either in its note or can be
/// worked out from the notes.
void add_in_brief(stored_line& line, const event& happened);

/// Adds the `note` that an event leaves for a later run, and its `content`.
/// That of a `call_sent` has no content.
void add_any_checkpoint(stored_line& line, const event& happened);

/// Writes the public events as JSON Lines.
class event_log final : public line_file {
public:
  event_log(descriptor file, line_codec codec)
      : line_file(std::move(file)), codec_(std::move(codec)) {}

  bool wants(const event& happened) const override;
  void read(const event& happened) override;

private:
  line_codec codec_;
};

} // namespace troupe::core
