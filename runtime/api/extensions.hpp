#pragma once

// Puts the application's tools, models, providers and approvals behind the
// interfaces that the actors know. The application's code never runs on an
// actor's thread.

#include "flows/agent.hpp"
#include "flows/bound_tools.hpp"
#include "messages/interfaces/approver.hpp"
#include "runtime/api/private_access.hpp"

namespace troupe {

/// A tool has exactly one of `call`, `start` and `script`.
struct tool::parts {
  /// Starts a call and returns at once, with a function that cancels it. `done`
  /// may be called on any thread, at any time.
  using asynchronous = std::function<std::function<void()>(
      const tool_request&, std::function<void(expected<value>)> done)>;

  tool_spec spec;
  blocking call;
  asynchronous start;
  std::string script;
  std::string input;
  std::string problem; ///< Why the tool cannot be used; empty if it can.
};

tool make_tool(core::private_access::tool_parts parts);

core::own_tool
servers_of(std::shared_ptr<const core::private_access::tool_parts> own);

core::own_model as_core_model(std::shared_ptr<model> own);

core::plain_sandbox_maker
plain_sandboxes_of(std::shared_ptr<sandbox_provider> own);

std::shared_ptr<core::approver>
as_approver(std::function<bool(const approval_request&)> own,
            core::executor& executor);

} // namespace troupe
