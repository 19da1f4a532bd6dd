#pragma once

#include "providers/io/descriptor.hpp"
#include "providers/store/event_stream.hpp"

namespace troupe {

/// The `v` of every line. It changes only if a field's meaning does.
inline constexpr int event_format_version = 1;

value as_json(const event& happened);
value as_json(const run_result& result);

/// Writes events as JSON Lines.
class event_log final : public event_reader {
public:
  explicit event_log(descriptor file) : file_(std::move(file)) {}

  void read(const event& happened) override;
  void flush() override;

  /// Why writing stopped, if it did. Ask after the stream has closed.
  const std::optional<std::string>& failure() const { return failure_; }

private:
  descriptor file_;
  std::string lines_;
  std::optional<std::string> failure_;
};

} // namespace troupe
