#pragma once

#include <forward_list>

#include "actors/base/step_actor.hpp"

namespace troupe::core {

/// One of a step's tools. At most one of `in_sandbox` and `server` is set.
struct offered_tool {
  const tool_spec* spec = nullptr;
  const tool* in_sandbox = nullptr;
  tool_server* server = nullptr;
  std::string_view served_as; ///< The server's own name for the tool.

  /// Whether this is `delegate`, whose calls are child steps.
  bool delegates() const { return in_sandbox == nullptr && server == nullptr; }
};

/// The tools that one step may call, and the way to where each runs: the
/// step's sandbox or a tool server. The set asks for no approval. The step that
/// holds the set must pass its `on_call` to `on_sandbox_reply`.
class tool_set {
public:
  /// A tool's failure is a result. A lost sandbox fails the step instead, and
  /// the handler is not called.
  using result_handler = std::function<void(tool_result)>;

  explicit tool_set(step_actor& step) : step_(step) {}

  /// Asks the step's servers for their tools, and then calls `then`. The step
  /// fails if a server does. Call it again only while no call is open.
  void gather(std::function<void()> then);

  /// Whether a server's tools have changed since they were gathered.
  bool has_changed() const { return list_versions() != versions_gathered_; }

  bool starts_a_process(const model_reply& reply) const;

  const std::vector<offered_tool>& all() const { return tools_; }
  const offered_tool* find(std::string_view name) const;

  /// Makes the sandbox call for a tool that runs in the sandbox. Fails if the
  /// arguments do not fit the tool.
  result<sandbox_call> plan_call(const offered_tool& used,
                                 const value& arguments) const {
    return used.in_sandbox->plan(arguments, session_);
  }

  /// For both, `checkpoint` is the name under which the caller will publish the
  /// result. The journal gets that name first, so that a resumed run knows
  /// which calls may have run.
  void send_to_sandbox(const offered_tool& used, shared_value arguments,
                       sandbox_call call, const std::string& checkpoint,
                       result_handler then);
  void send_to_server(const offered_tool& used, shared_value arguments,
                      const std::string& checkpoint, result_handler then);

  void on_sandbox_reply(request_id id, sandbox_reply reply);

  /// Makes the next call like a new agent's, which has seen no file.
  void forget_files_seen() { session_.seen = {}; }

  step_actor& step() const { return step_; }

private:
  struct open_call {
    const tool* used = nullptr;
    shared_value arguments;
    result_handler then;
  };

  std::uint64_t list_versions() const;
  void list_server(std::size_t index, std::function<void()> then);
  result<void> add_served(const bound_tool& bound, const tool_list& listed);

  step_actor& step_;
  std::vector<offered_tool> tools_;
  /// Owns the specs of served tools, to which `tools_` points. The old ones
  /// stay when a list changes, since a model knows a spec by its address.
  std::forward_list<std::shared_ptr<const void>> specs_;
  tool_session session_;
  std::unordered_map<request_id, open_call> open_;
  std::uint64_t versions_gathered_ = 0;
  bool was_gathered_ = false;
};

/// Returns images as the parts of a message.
std::vector<chat_part> as_parts(std::vector<image> images);

/// The folder that a step's model is told it works in. The name is empty if the
/// step has no tool that runs in a sandbox.
std::string workspace_of(const step_actor& step);

} // namespace troupe::core
