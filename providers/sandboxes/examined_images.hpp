#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <string>

namespace troupe::core {

/// Remembers whether an image has a folder /workspace, so that a thousand
/// sandboxes of one image ask their engine once. An answer lasts only a minute,
/// since a name can be given to another image.
class examined_images {
public:
  using time_point = std::chrono::steady_clock::time_point;

  /// Calls `examine` unless there is an answer. While one caller examines an
  /// image, the others get false at once, and leave the warning to it.
  bool has_a_workspace(const std::string& image, time_point now,
                       const std::function<bool()>& examine);

private:
  struct answer {
    time_point expires = time_point::max();
    bool has_a_workspace = false;
  };

  std::mutex guard_;
  std::map<std::string, answer> answers_;
};

} // namespace troupe::core
