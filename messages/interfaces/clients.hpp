#pragma once

#include <functional>
#include <memory>

#include "messages/interfaces/tool.hpp"

namespace troupe::core {

struct client_tool_call {
  std::string tool;
  shared_value arguments;
};

/// Cancels the earlier request with the same id, which is still answered.
struct client_cancel {};

struct client_request {
  request_id id = 0;
  std::variant<sandbox_call, client_tool_call, client_cancel> wants;
};

struct client_input {
  std::vector<client_request> requests;
  /// Set once no more requests will come. The ending is a failure unless the
  /// clients have simply gone.
  std::optional<result<void>> ending;
};

/// The programs that use a run's sandbox through `troupe mcp` or `troupe
/// serve`. No method blocks.
class sandbox_clients {
public:
  /// A listener may be called on any thread, and may move from the input.
  using listener = std::function<void(std::shared_ptr<client_input>)>;

  virtual ~sandbox_clients() = default;

  /// Starts taking requests, and offers the clients these tools.
  virtual void admit(std::vector<tool_spec> tools, listener on_input) = 0;

  /// A `client_tool_call` is answered with a result, and a `sandbox_call` with
  /// a reply.
  virtual void answer(request_id id,
                      std::variant<sandbox_reply, tool_result> given) = 0;

  /// Tells every waiting client why no answer will come, and releases the
  /// listener.
  virtual void dismiss(std::string why) = 0;
};

} // namespace troupe::core
