#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace troupe::core {

/// Parses server-sent events (`text/event-stream`), whatever chunks the bytes
/// arrive in, and passes on the data of each event.
class sse_parser {
public:
  explicit sse_parser(std::function<void(std::string_view)> on_data)
      : on_data_(std::move(on_data)) {}

  void feed(std::string_view bytes);

  /// Call this at the end of the stream, since some servers omit the last blank
  /// line.
  void finish();

  /// During `on_data`, returns the event's name, if the event has one.
  std::string_view name() const { return name_; }

  /// Returns the bytes held for incomplete events. The parser does not limit
  /// them, so its caller must.
  std::size_t held() const {
    return line_.size() + data_.size() + name_.size();
  }

private:
  void take_line(std::string_view line);
  void keep_data();
  void hand_over();

  std::string_view data() const {
    return borrowed_.empty() ? data_ : borrowed_;
  }

  std::function<void(std::string_view)> on_data_;
  std::string line_;
  std::string data_;
  /// Stands in for `data_` during `feed`, so that an event that comes whole is
  /// never copied.
  std::string_view borrowed_;
  std::string name_;
  bool after_carriage_return_ = false;
};

} // namespace troupe::core
