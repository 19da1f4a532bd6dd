#pragma once

#include <functional>
#include <memory>

#include "messages/interfaces/tool.hpp"

namespace troupe::core {

struct tool_visit {
  std::string tool;
  shared_value arguments;
};

/// Of the earlier visit with the same id, which is still answered.
struct visit_withdrawn {};

struct visitor_request {
  ticket id = 0;
  std::variant<sandbox_call, tool_visit, visit_withdrawn> wants;
};

struct visitor_news {
  std::vector<visitor_request> requests;
  /// Set once no more will come: to a failure, unless they have simply gone.
  std::optional<result<void>> ending;
};

/// Other programs, which use a run's sandbox. No method blocks.
class visitors {
public:
  /// May be called on any thread. It takes what it needs from the news.
  using listener = std::function<void(std::shared_ptr<visitor_news>)>;

  virtual ~visitors() = default;

  virtual void admit(std::vector<tool_spec> tools, listener tell) = 0;

  /// A `tool_visit` gets a result, and a `sandbox_call` a reply.
  virtual void answer(ticket id,
                      std::variant<sandbox_reply, tool_result> given) = 0;

  /// Tells all who still wait why no answer will come, and lets go of the
  /// listener.
  virtual void dismiss(std::string why) = 0;
};

} // namespace troupe::core
