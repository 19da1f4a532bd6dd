#pragma once

#include <chrono>
#include <string>

#include "messages/values/image.hpp"
#include "messages/values/sandbox_calls.hpp"
#include "messages/values/value.hpp"

namespace troupe::core {

/// What a model is told about a tool.
struct tool_spec {
  std::string name;
  std::string description;
  value parameters; ///< A JSON Schema.
  bool only_reads = false;
  bool needs_project = false; ///< The tool copies to or from the host.
  /// The tool is newer than the first release, whose users may have given its
  /// name to a tool of their own. Theirs then has the name. An agent that lists
  /// workspace tools gets this one only if it is among them.
  bool yields_its_name = false;
  /// If not empty, why only a part of `parameters` can be checked.
  std::string schema_problem{};
};

/// What the tool calls of one step share.
struct tool_session {
  std::chrono::milliseconds command_timeout{};
  std::size_t payload_limit = largest_payload;
  /// The files that the step read or wrote, to catch a write from a stale read.
  file_versions seen;
  /// Programs may read the results, as they do those of a `tool` step. Output
  /// is then not tidied or added to, and text is written byte for byte.
  bool verbatim = false;
  /// The values of commands' `secrets`, by how the workflow writes them.
  const std::map<std::string, std::string>* secret_values = nullptr;
};

struct tool_result {
  std::string text; ///< Valid UTF-8. Begins with `Error` if the tool failed.
  bool failed = false;
  std::vector<image> images; ///< The model sees these after the text.
  /// The result as data, which only an MCP client is given. It may be null.
  shared_value data;
};

inline tool_result tool_failure(const std::string& why) {
  return {"Error: " + why, true};
}

/// Translates between a model and a sandbox, and does no work of its own.
class tool {
public:
  virtual ~tool() = default;

  virtual const tool_spec& spec() const = 0;

  /// Turns a model's arguments into a sandbox call. Fails if they do not fit.
  virtual result<sandbox_call> plan(const value& arguments,
                                    const tool_session& session) const = 0;

  /// Turns the sandbox's answer into the result that the model reads.
  virtual tool_result present(const value& arguments, sandbox_answer answer,
                              tool_session& session) const = 0;
};

} // namespace troupe::core
