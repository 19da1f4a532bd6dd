#pragma once

#include "messages/protocols/caf_version.hpp"
#include "messages/values/sandbox.hpp"

namespace troupe::core {

/// The one answer to a `submit_call`, whatever became of it.
struct call_answered {
  request_id id = 0;
  sandbox_reply reply;
};

using sandbox_client = compat::receiver<call_answered>;

inline constexpr std::uint32_t request_ids_of_one_actor = 1U << 20U;

/// Unique in the actor system, with no counter for actors to contend for.
inline request_id request_id_of(caf::actor_id maker, std::uint32_t number) {
  return maker * request_ids_of_one_actor + number % request_ids_of_one_actor;
}

/// The first of these starts provisioning. A call runs at most once.
struct submit_call {
  request_id id = 0;
  sandbox_call call;
  sandbox_client client; ///< Null if no answer is wanted.
  /// If these are set, the call is sent only once the journal has a
  /// `call_sent` with them.
  std::string path;
  std::string checkpoint;
};

/// The call is answered early: at once if it was waiting, else when it is dead.
struct cancel_call {
  request_id id = 0;
};

/// From the owner. Every open call is answered, then the owner, with
/// `sandbox_closed`. The actor stays, refusing calls, until it is ended.
struct close_sandbox {};

/// From the provider, on whatever thread it runs.
struct provider_reported {
  sandbox_update update;
};

/// From the journal: it has all that was published before it was asked.
struct intents_stored {};

/// `then` is called once every call before this is answered. It is told whether
/// the sandbox was ever made, or how it has ended.
struct await_earlier_calls {
  std::function<void(result<bool>)> then;
};

/// From the clock: the sandbox may have been idle for its ttl.
struct idleness_due {};

/// The one place where every agent's tools land.
using sandbox_handle =
    compat::receiver<submit_call, cancel_call, close_sandbox, provider_reported,
                     intents_stored, await_earlier_calls, idleness_due>;

struct sandbox_closed {
  sandbox_released report;
};

/// The run cannot go on, and fails for this reason.
struct abort_run {
  std::string why;
};

using sandbox_owner = compat::receiver<sandbox_closed, abort_run>;

} // namespace troupe::core
