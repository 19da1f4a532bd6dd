#pragma once

#include "providers/store/line_codec.hpp"
#include "providers/store/line_file.hpp"

namespace troupe::core {

/// The `v` of every line. It changes only if a field's meaning does.
inline constexpr int event_format_version = 1;

value as_json(const event& happened);
value as_json(const run_result& result);

/// The same without what is long, which is either in its note or can be worked
/// out from the notes.
value as_brief_json(const event& happened);

/// The note that an event leaves for a later run, and its name. That of a
/// `call_sent` has no content, and is not given here.
std::optional<std::pair<std::string, value>> note_of(const event& happened);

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
