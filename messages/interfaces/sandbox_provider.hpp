#pragma once

// What the sandbox actor needs from a provider. `provision` and the methods of
// a session run on scheduler threads, as a session's destructor may, so none
// of them may block, take a lock or load a library.

#include <functional>
#include <memory>

#include "messages/values/sandbox.hpp"

namespace troupe::core {

/// One sandbox, from the start of provisioning until its release. Its
/// methods are called by one thread at a time.
class sandbox_session {
public:
  virtual ~sandbox_session() = default;

  /// Starts a call, which is allowed only after `sandbox_ready`. Calls start in
  /// the order of submission.
  virtual void submit(request_id id, sandbox_call call) = 0;

  /// Ends a call early. The call is still answered, once its processes are
  /// gone.
  virtual void cancel(request_id id) = 0;

  /// Removes the sandbox. A release is allowed at any moment, and is always
  /// followed by `sandbox_released`.
  virtual void release() = 0;
};

/// Makes the sandboxes of one kind, such as Docker containers.
class sandbox_provider {
public:
  /// Receives a session's updates, on any thread.
  using listener = std::function<void(sandbox_update)>;

  virtual ~sandbox_provider() = default;

  /// Starts making a sandbox and returns at once.
  virtual std::shared_ptr<sandbox_session> provision(sandbox_spec spec,
                                                     listener notify) = 0;

  /// Fails, saying why, if a credential is missing or the files of
  /// `spec.earlier` cannot be brought back. The check starts nothing.
  virtual result<void> can_provision(const sandbox_spec&) const { return {}; }

  /// Whether the workspace would be lost with the sandbox, unless it is saved.
  virtual bool needs_saves(const sandbox_settings&) const { return false; }
};

} // namespace troupe::core
