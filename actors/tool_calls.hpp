#pragma once

// What an agent and a `tool:` step do alike with a tool.

#include "messages/values/tool.hpp"

namespace troupe {

inline tool_result tool_failure(const std::string& why) {
  return {"Error: " + why, true};
}

/// A sandbox's refusal is a result to show. Having no sandbox is not.
inline result<tool_result> result_of(const tool& used, const value& arguments,
                                     sandbox_reply reply,
                                     tool_session& session) {
  if (reply)
    return used.present(arguments, std::move(*reply), session);
  if (reply.error().kind == fault::refused)
    return tool_failure(reply.error().message);
  return fail(std::move(reply.error()));
}

} // namespace troupe
