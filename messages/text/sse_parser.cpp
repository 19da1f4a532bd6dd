#include "messages/text/sse_parser.hpp"

#include <algorithm>
#include <utility>

#include "messages/text/text.hpp"

namespace troupe::core {

void sse_parser::feed(std::string_view bytes) {
  if (bytes.empty())
    return;
  std::size_t at =
      std::exchange(after_carriage_return_, false) && bytes.front() == '\n' ? 1
                                                                            : 0;
  // Each kind of line end is looked for again only once it has been passed, so
  // the kind that a stream does not use costs one search.
  auto line_feed = bytes.find('\n', at);
  auto carriage_return = bytes.find('\r', at);
  for (auto end = std::min(line_feed, carriage_return); end != bytes.npos;
       end = std::min(line_feed, carriage_return)) {
    const auto line = bytes.substr(at, end - at);
    if (line_.empty()) {
      take_line(line);
    } else {
      take_line(line_ += line);
      keep_data();
      line_.clear();
    }
    at = end + 1;
    if (end == carriage_return) {
      after_carriage_return_ = at == bytes.size();
      at += line_feed == at ? 1 : 0;
      carriage_return = bytes.find('\r', at);
    }
    if (line_feed < at)
      line_feed =
          at < bytes.size() && bytes[at] == '\n' ? at : bytes.find('\n', at);
  }
  keep_data();
  if (at < bytes.size())
    line_ += bytes.substr(at);
}

void sse_parser::finish() {
  const auto last = std::exchange(line_, {});
  take_line(last);
  hand_over();
}

void sse_parser::take_line(std::string_view line) {
  if (line.starts_with("\xEF\xBB\xBF"))
    line.remove_prefix(3);
  if (line.starts_with("data:")) {
    line.remove_prefix(line.starts_with("data: ") ? 6 : 5);
    // Some servers omit the blank line between events. No single JSON value
    // could continue like this, so a new event has begun.
    if (data().ends_with('}') && (line.starts_with('{') || line == "[DONE]"))
      hand_over();
    if (data().empty()) {
      borrowed_ = line;
    } else {
      keep_data();
      data_.append("\n").append(line);
    }
  } else if (line.starts_with("event:")) {
    if (!name_.empty())
      hand_over();
    name_ = trim(line.substr(6));
  } else if (line.starts_with("error:")) { // Older llama.cpp sends this.
    hand_over();
    name_ = "error";
    borrowed_ = trim(line.substr(6));
  } else if (line.empty()) {
    hand_over();
  }
}

void sse_parser::keep_data() {
  if (!borrowed_.empty())
    data_ = std::exchange(borrowed_, {});
}

void sse_parser::hand_over() {
  const auto whole = data();
  borrowed_ = {};
  if (!whole.empty())
    on_data_(whole);
  data_.clear();
  name_.clear();
}

} // namespace troupe::core
