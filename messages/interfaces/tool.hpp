#pragma once

#include <chrono>
#include <string>

#include "messages/values/sandbox_calls.hpp"
#include "messages/values/value.hpp"

namespace troupe::core {

/// A tool as a model is told of it.
struct tool_spec {
  std::string name;
  std::string description;
  value parameters; ///< A JSON Schema.
  bool only_reads = false;
  bool needs_project = false; ///< It bridges the sandbox and the host.
};

/// What the tool calls of one step share.
struct tool_session {
  std::chrono::milliseconds command_timeout{};
  std::size_t payload_limit = largest_payload;
  /// The files that the step read or wrote, to catch a write from a stale read.
  file_versions seen;
};

struct tool_result {
  std::string text; ///< Valid UTF-8. Begins with `Error` if the tool failed.
  bool failed = false;
};

/// Translates between a model and a sandbox, and does no work of its own.
class tool {
public:
  virtual ~tool() = default;

  virtual const tool_spec& spec() const = 0;

  /// Fails if the arguments do not fit.
  virtual result<sandbox_call> plan(const value& arguments,
                                    const tool_session& session) const = 0;

  virtual tool_result present(const value& arguments, sandbox_answer answer,
                              tool_session& session) const = 0;
};

} // namespace troupe::core
