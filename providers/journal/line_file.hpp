#pragma once

#include "providers/io/descriptor.hpp"
#include "providers/journal/event_bus.hpp"

namespace troupe::core {

/// A reader of events that appends lines to a file, a batch at a time.
class line_file : public event_reader {
public:
  void flush() override {
    if (!failure_ && !write_all(file_.get(), lines_))
      failure_ = reason();
    // One long line must not keep its memory for the rest of the run.
    if (lines_.capacity() > 4 * largest_batch)
      std::string{}.swap(lines_);
    lines_.clear();
  }

  bool is_whole() const final { return !failure_; }

  /// Closes the file, which releases a journal's lock. Call this after the
  /// event bus has closed.
  void close() { file_ = {}; }

  /// Returns why writing stopped, if it did. Call this after the event bus has
  /// closed.
  const std::optional<std::string>& failure() const { return failure_; }

protected:
  explicit line_file(descriptor file) : file_(std::move(file)) {}

  void add_line(std::string_view line) {
    lines_ += line;
    end_line();
  }

  /// The batch so far. A line may be built at its end, before `end_line`.
  std::string& lines() { return lines_; }

  void end_line() {
    lines_ += '\n';
    if (lines_.size() >= largest_batch)
      flush();
  }

  /// Truncates a regular file, and leaves a pipe or a device alone. Call this
  /// no sooner than the first event, so that a run that cannot start destroys
  /// no file.
  void empty_the_file() { std::ignore = ::ftruncate(file_.get(), 0); }

  void give_up(std::string why) {
    if (!failure_)
      failure_ = std::move(why);
  }

  const descriptor& file() const { return file_; }

private:
  static constexpr std::size_t largest_batch = 256 * 1024;

  descriptor file_;
  std::string lines_;
  std::optional<std::string> failure_;
};

} // namespace troupe::core
