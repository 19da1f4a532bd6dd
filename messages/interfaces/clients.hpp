#pragma once

#include <functional>
#include <memory>

#include "messages/interfaces/tool.hpp"

namespace troupe::core {

struct client_tool_call {
  std::string tool;
  shared_value arguments;
};

/// Of the earlier visit with the same id, which is still answered.
struct client_cancel {};

struct client_request {
  request_id id = 0;
  std::variant<sandbox_call, client_tool_call, client_cancel> wants;
};

struct client_input {
  std::vector<client_request> requests;
  /// Set once no more will come: to a failure, unless they have simply gone.
  std::optional<result<void>> ending;
};

/// Other programs, which use a run's sandbox. No method blocks.
class sandbox_clients {
public:
  /// May be called on any thread. It takes what it needs from the news.
  using listener = std::function<void(std::shared_ptr<client_input>)>;

  virtual ~sandbox_clients() = default;

  virtual void admit(std::vector<tool_spec> tools, listener tell) = 0;

  /// A `tool_visit` gets a result, and a `sandbox_call` a reply.
  virtual void answer(request_id id,
                      std::variant<sandbox_reply, tool_result> given) = 0;

  /// Tells all who still wait why no answer will come, and lets go of the
  /// listener.
  virtual void dismiss(std::string why) = 0;
};

} // namespace troupe::core
