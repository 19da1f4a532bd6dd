#pragma once

#include "actors/base/step_actor.hpp"

namespace troupe::core {

/// One of a step's tools, and who carries its calls out.
struct offered_tool {
  const tool_spec* spec = nullptr;
  const tool* in_sandbox = nullptr;
  tool_server* server = nullptr;
  std::string_view served_as;
};

inline tool_result tool_failure(const std::string& why) {
  return {"Error: " + why, true};
}

/// What an agent and a `tool:` step do alike with tools.
class tool_user : public step_actor {
public:
  using step_actor::step_actor;

protected:
  /// Asks the step's servers what they offer, and calls `on_tools`.
  void gather_tools();
  virtual void on_tools() = 0;

  const std::vector<offered_tool>& tools() const { return tools_; }
  const offered_tool* tool_named(std::string_view name) const;

  /// Neither needs approval. `slot` comes back with the result, and `note` is
  /// the name under which the caller will publish it.
  void send_call(std::size_t slot, const offered_tool& used,
                 shared_value arguments, sandbox_call call,
                 const std::string& checkpoint);
  void send_call(std::size_t slot, const offered_tool& used,
                 shared_value arguments, const std::string& checkpoint);

  /// A tool's failure is a result. Having no sandbox is not: it ends the step.
  virtual void on_result(std::size_t slot, tool_result shown) = 0;

  const tool_session& session() const { return session_; }

  /// The next call is then as another agent's would be.
  void forget_files_seen() { session_.seen = {}; }

private:
  struct open_call {
    request_id id = 0;
    std::size_t slot = 0;
    const tool* used = nullptr;
    shared_value arguments;
  };

  void list_server(std::size_t index);
  result<void> offer(const bound_tool& bound, const tool_list& listed);
  void on_call(request_id id, sandbox_reply reply) final;

  std::vector<offered_tool> tools_;
  std::vector<std::shared_ptr<const void>> specs_; ///< Keeps `tools_` valid.
  tool_session session_;
  std::vector<open_call> open_;
};

} // namespace troupe::core
