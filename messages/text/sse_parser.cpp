#include "messages/text/sse_parser.hpp"

#include <utility>

#include "messages/text/text.hpp"

namespace troupe::core {

void sse_parser::feed(std::string_view bytes) {
  while (!bytes.empty()) {
    if (std::exchange(after_carriage_return_, false) && bytes.front() == '\n') {
      bytes.remove_prefix(1);
      continue;
    }
    std::size_t end = 0;
    while (end < bytes.size() && bytes[end] != '\n' && bytes[end] != '\r')
      ++end;
    line_ += bytes.substr(0, end);
    if (end == bytes.size())
      return;
    after_carriage_return_ = bytes[end] == '\r';
    bytes.remove_prefix(end + 1);
    take_line(line_);
    line_.clear();
  }
}

void sse_parser::finish() {
  take_line(std::exchange(line_, {}));
  take_line({});
}

void sse_parser::take_line(std::string_view line) {
  if (line.starts_with("\xEF\xBB\xBF"))
    line.remove_prefix(3);
  if (line.starts_with("data:")) {
    line.remove_prefix(line.starts_with("data: ") ? 6 : 5);
    // Some servers omit the blank line between events. No single JSON value
    // could continue like this, so a new event has begun.
    if (data_.ends_with('}') && (line.starts_with('{') || line == "[DONE]"))
      hand_over();
    data_.append(data_.empty() ? "" : "\n").append(line);
  } else if (line.starts_with("event:")) {
    if (!name_.empty())
      hand_over();
    name_ = trim(line.substr(6));
  } else if (line.starts_with("error:")) { // Older llama.cpp sends this.
    hand_over();
    name_ = "error";
    data_ = trim(line.substr(6));
  } else if (line.empty()) {
    hand_over();
  }
}

void sse_parser::hand_over() {
  if (!data_.empty())
    on_data_(data_);
  data_.clear();
  name_.clear();
}

} // namespace troupe::core
