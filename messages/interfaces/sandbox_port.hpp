#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "messages/values/sandbox_calls.hpp"

namespace troupe::core {

/// The way to a sandbox for a caller that is no actor. Any thread may use it,
/// and no method blocks.
class sandbox_port {
public:
  /// A callback is called once, on another thread, and must not block. Those of
  /// one port that bring an answer are called in order, one at a time.
  using callback = std::function<void(sandbox_reply)>;

  virtual ~sandbox_port() = default;

  /// `id` must come from `new_id`.
  virtual void submit(request_id id, sandbox_call call, callback then) = 0;

  /// Ends a call early. The call is still answered.
  virtual void cancel(request_id id) = 0;

  /// These ids lie above those of actors.
  static request_id new_id() {
    static std::atomic<request_id> last = request_id{1} << 55U;
    return ++last;
  }
};

/// Calls back with the port of a run's branch, or of its shared sandbox if the
/// name is empty.
using port_finder = std::function<void(
    const std::string& item,
    std::function<void(result<std::shared_ptr<sandbox_port>>)>)>;

} // namespace troupe::core
