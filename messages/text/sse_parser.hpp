#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace troupe::core {

/// Cuts a `text/event-stream` into the data of its events, however the bytes
/// were split on the way.
class sse_parser {
public:
  explicit sse_parser(std::function<void(std::string_view)> on_data)
      : on_data_(std::move(on_data)) {}

  void feed(std::string_view bytes);

  /// At the end of the stream, for a server that omits the last blank line.
  void finish();

  /// The name of the event that is being handed over, if it has one.
  std::string_view name() const { return name_; }

  /// The bytes of events that are not yet complete. Nothing here bounds them.
  std::size_t held() const {
    return line_.size() + data_.size() + name_.size();
  }

private:
  void take_line(std::string_view line);
  void hand_over();

  std::function<void(std::string_view)> on_data_;
  std::string line_;
  std::string data_;
  std::string name_;
  bool after_carriage_return_ = false;
};

} // namespace troupe::core
