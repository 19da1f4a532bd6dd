#pragma once

// The messages to and from a sandbox actor.

#include "messages/interfaces/event_sink.hpp"
#include "messages/protocols/reply_promise.hpp"
#include "messages/values/sandbox.hpp"

namespace troupe::core {

inline error sandbox_actor_killed() {
  return {fault::sandbox_lost, "the sandbox's actor was killed"};
}

/// The one answer to a `submit_call`, whatever became of the call.
struct call_answered {
  request_id id = 0;
  sandbox_reply reply;

  /// The answer to a call whose sandbox actor has died.
  static call_answered unanswered(request_id id) {
    return {id, fail(sandbox_actor_killed())};
  }
};

using sandbox_client = compat::receiver<call_answered>;

inline constexpr std::uint32_t request_ids_of_one_actor = 1U << 20U;

/// Makes a request id that is unique in the actor system, with no shared
/// counter for actors to contend for.
inline request_id request_id_of(caf::actor_id maker, std::uint32_t number) {
  return maker * request_ids_of_one_actor + number % request_ids_of_one_actor;
}

/// The duty to call back once, for a caller that is no actor. If a dead actor
/// drops the message that holds it, it calls back with an error.
template <class T>
class callback_promise {
public:
  using callback = std::function<void(result<T>)>;

  callback_promise() = default;
  explicit callback_promise(callback then)
      : then_(std::make_shared<duty>(std::move(then))) {}

  explicit operator bool() const { return then_ != nullptr; }

  void answer(result<T> given) const {
    std::exchange(then_->call, nullptr)(std::move(given));
  }

private:
  struct duty {
    explicit duty(callback then) : call(std::move(then)) {}
    ~duty() {
      if (call)
        call(fail(sandbox_actor_killed()));
    }

    callback call;
  };

  std::shared_ptr<duty> then_;
};

/// Submits a call, which runs at most once. A sandbox's first call starts its
/// provisioning.
struct submit_call {
  request_id id = 0;
  sandbox_call call;
  reply_promise<call_answered> promise; ///< Empty if no answer is wanted.
  /// If `path` and `checkpoint` are set, the call is sent only once the journal
  /// holds a `call_sent` event with both.
  std::string path;
  std::string checkpoint;
  /// The run's events, if the sandbox is an application's and so has no journal
  /// of its own.
  std::shared_ptr<event_sink> events;
  callback_promise<sandbox_answer> then; ///< In place of `promise`.
};

/// Cancels a call. A queued call is answered at once, and a running call once
/// the sandbox has stopped it.
struct cancel_call {
  request_id id = 0;
};

/// Closes the sandbox. Every pending call is answered, and after the release
/// the owner gets `sandbox_closed`. The actor then refuses calls until it is
/// sent an exit message.
struct close_sandbox {};

/// Replaces a branch's lost sandbox. The next call provisions the new one.
struct renew_sandbox {
  /// The workspace starts from the snapshot again. Otherwise it is kept, and if
  /// it was lost too, the sandbox stays lost.
  bool discards_workspace = false;
};

/// From the provider, on any thread: an update about the sandbox.
struct provider_reported {
  sandbox_update update;
};

/// From the journal: every event that was published before the sandbox actor
/// asked has been stored.
struct intents_stored {
  /// Set if this journal has failed instead. Only an application's sandbox is
  /// told, since any other ends with its run.
  std::shared_ptr<event_sink> failed;
};

/// Asks for one callback, after every earlier call that takes a turn has
/// been answered. The callback is told whether the sandbox was ever
/// provisioned, or else why it has ended.
struct await_earlier_calls {
  callback_promise<bool> then;
};

/// From the clock: the sandbox may have been idle for its ttl, or for long
/// enough to be saved.
struct idleness_due {};

/// The sandbox actor, through which every call to one sandbox passes.
using sandbox_handle =
    compat::receiver<submit_call, cancel_call, close_sandbox, provider_reported,
                     intents_stored, await_earlier_calls, idleness_due,
                     renew_sandbox>;

/// From a sandbox actor to its owner, exactly once, even if the actor is
/// killed.
struct sandbox_closed {
  caf::actor_id sandbox = 0;
  sandbox_released report;
};

/// The run cannot go on, and fails for this reason.
struct abort_run {
  std::string why;
};

using sandbox_owner = compat::receiver<sandbox_closed, abort_run>;

} // namespace troupe::core
