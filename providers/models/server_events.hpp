#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace troupe {

/// Cuts a `text/event-stream` into the data of its events, however the bytes
/// were split on the way.
class server_events {
public:
  explicit server_events(std::function<void(std::string_view)> on_data)
      : on_data_(std::move(on_data)) {}

  void feed(std::string_view bytes);

  /// At the end of the stream, for a server that omits the last blank line.
  void finish();

private:
  void take_line(std::string_view line);

  std::function<void(std::string_view)> on_data_;
  std::string line_;
  std::string data_;
  bool after_carriage_return_ = false;
};

} // namespace troupe
