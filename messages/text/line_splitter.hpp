#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace troupe::core {

/// Cuts a stream into lines, whatever chunks its bytes arrive in.
class line_splitter {
public:
  /// A line is reported to `on_too_long` once, as soon as it exceeds `limit`
  /// bytes, and is then skipped.
  line_splitter(std::size_t limit,
                std::function<void(std::string_view)> on_line,
                std::function<void()> on_too_long)
      : limit_(limit), on_line_(std::move(on_line)),
        on_too_long_(std::move(on_too_long)) {}

  void feed(std::string_view bytes) {
    for (auto end = bytes.find('\n'); end != bytes.npos;
         end = bytes.find('\n')) {
      extend_line(bytes.substr(0, end));
      end_line();
      bytes.remove_prefix(end + 1);
    }
    extend_line(bytes);
  }

  /// Ends the current line. Call this at the end of the stream too, since the
  /// last line may have no newline.
  void end_line() {
    if (!std::exchange(skipping_, false))
      on_line_(std::exchange(line_, {}));
  }

private:
  void extend_line(std::string_view bytes) {
    if (skipping_ || line_.append(bytes).size() <= limit_)
      return;
    skipping_ = true;
    line_.clear();
    on_too_long_();
  }

  std::size_t limit_;
  std::function<void(std::string_view)> on_line_;
  std::function<void()> on_too_long_;
  std::string line_;
  bool skipping_ = false;
};

} // namespace troupe::core
