#pragma once

#include <filesystem>
#include <vector>

#include "messages/interfaces/executor.hpp"
#include "messages/interfaces/tool.hpp"
#include "messages/values/sandbox.hpp"

namespace troupe::core {

/// One entry of `mcp:`. It has a `command` or a `url`. In a flow, its texts may
/// hold `${NAME}`; a server gets them filled in.
struct mcp_settings {
  std::string name;
  std::vector<std::string> command; ///< No shell interprets it.
  text_pairs env;
  std::filesystem::path directory; ///< Where the command starts.
  std::string url;
  text_pairs headers;
  /// For starting and listing, and for each call.
  std::chrono::milliseconds timeout = std::chrono::seconds{120};
};

using tool_list = std::shared_ptr<const std::vector<tool_spec>>;

/// Tools that are served outside any sandbox. It costs nothing until its first
/// use. Any thread may call it, no method blocks, and callbacks run on another
/// thread, each once unless it is withdrawn.
class tool_server {
public:
  virtual ~tool_server() = default;

  /// Every asker gets the same list.
  virtual cancellation list(std::function<void(result<tool_list>)> done) = 0;

  /// Runs at most once. Whatever goes wrong is a failed result.
  virtual cancellation call(std::string name, shared_value arguments,
                            std::function<void(tool_result)> done) = 0;

  /// Drops what is unanswered, and calls `done` once nothing of it is left.
  virtual void stop(std::function<void()> done) = 0;
};

} // namespace troupe::core
