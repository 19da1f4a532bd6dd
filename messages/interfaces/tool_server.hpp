#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "messages/interfaces/executor.hpp"
#include "messages/interfaces/tool.hpp"
#include "messages/values/sandbox.hpp"

namespace troupe::core {

/// One entry of `mcp:`, which has a `command` or a `url`. In a flow, the texts
/// may hold `${NAME}`. Those references are filled in before a server gets its
/// settings.
struct mcp_settings {
  std::string name;
  std::vector<std::string> command; ///< No shell interprets it.
  text_pairs env;
  std::filesystem::path directory; ///< Where the command starts.
  std::string url;
  text_pairs headers;
  /// The time limit for starting, for listing and for each call.
  std::chrono::milliseconds timeout = std::chrono::seconds{120};
};

using tool_list = std::shared_ptr<const std::vector<tool_spec>>;

/// A server of tools that run outside any sandbox. A server costs nothing until
/// its first use. Any thread may call it, and no method blocks. Each callback
/// runs once on another thread, unless its request is cancelled.
class tool_server {
public:
  virtual ~tool_server() = default;

  /// Lists the server's tools. Every caller gets the same list, until
  /// `list_version` changes.
  virtual cancellation list(std::function<void(result<tool_list>)> done) = 0;

  /// Counts the times that the server has said that its tools changed. Read it
  /// before `list`, and list again once it differs.
  virtual std::uint64_t list_version() const { return 0; }

  /// Calls a tool at most once. Any failure becomes a failed result.
  virtual cancellation call(std::string name, shared_value arguments,
                            std::function<void(tool_result)> done) = 0;

  /// Drops unanswered requests, and calls `done` once nothing of the server is
  /// left.
  virtual void stop(std::function<void()> done) = 0;
};

} // namespace troupe::core
