#pragma once

// The actor interface, for services that are built on CAF 0.17 or 1.x.

#include <caf/all.hpp>

#include <troupe/runtime.hpp>

// Linking to troupe::troupe defines this macro with the value that the library
// was built with.
#ifndef TROUPE_FIRST_TYPE_ID
#error "define TROUPE_FIRST_TYPE_ID as it was when troupe was built"
#endif

namespace troupe {

/// The number of CAF type IDs that troupe reserves, starting at
/// TROUPE_FIRST_TYPE_ID.
inline constexpr caf::type_id_t type_ids_reserved = 100;

/// What a sandbox's actor answers a call with. A failure is a value here too,
/// so that it keeps its kind.
template <class Answer>
struct reply : expected<Answer> {
  reply(expected<Answer> given = fail("there is no answer"))
      : expected<Answer>(std::move(given)) {}
};

} // namespace troupe

// These messages never leave the process.
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::run_result)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::event)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::tool_request)

CAF_BEGIN_TYPE_ID_BLOCK(troupe, TROUPE_FIRST_TYPE_ID)
CAF_ADD_TYPE_ID(troupe, (troupe::run_result))
CAF_ADD_TYPE_ID(troupe, (troupe::event))
CAF_ADD_TYPE_ID(troupe, (troupe::tool_request))
CAF_ADD_ATOM(troupe, troupe, result_atom, "trpResult")
CAF_ADD_ATOM(troupe, troupe, cancel_atom, "trpCancel")
CAF_ADD_ATOM(troupe, troupe, subscribe_atom, "trpListen")
CAF_END_TYPE_ID_BLOCK(troupe)

#define TROUPE_CALL_MESSAGE(type)                                              \
  CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::type)                                  \
  CAF_ADD_TYPE_ID(troupe_calls, (troupe::type))

CAF_BEGIN_TYPE_ID_BLOCK(troupe_calls, TROUPE_FIRST_TYPE_ID + 70)
TROUPE_CALL_MESSAGE(calls::start)
TROUPE_CALL_MESSAGE(calls::stop)
TROUPE_CALL_MESSAGE(calls::exec)
TROUPE_CALL_MESSAGE(calls::read_file)
TROUPE_CALL_MESSAGE(calls::write_file)
TROUPE_CALL_MESSAGE(calls::stat)
TROUPE_CALL_MESSAGE(calls::list)
TROUPE_CALL_MESSAGE(calls::make_folder)
TROUPE_CALL_MESSAGE(calls::remove)
TROUPE_CALL_MESSAGE(calls::copy_in)
TROUPE_CALL_MESSAGE(calls::copy_out)
TROUPE_CALL_MESSAGE(calls::fork)
TROUPE_CALL_MESSAGE(calls::spawn)
TROUPE_CALL_MESSAGE(calls::write)
TROUPE_CALL_MESSAGE(calls::read)
TROUPE_CALL_MESSAGE(calls::signal)
TROUPE_CALL_MESSAGE(calls::resize)
TROUPE_CALL_MESSAGE(reply<void>)
TROUPE_CALL_MESSAGE(reply<troupe::execution>)
TROUPE_CALL_MESSAGE(reply<std::string>)
TROUPE_CALL_MESSAGE(reply<troupe::file_info>)
TROUPE_CALL_MESSAGE(reply<std::vector<troupe::file_info>>)
TROUPE_CALL_MESSAGE(reply<std::vector<troupe::sandbox>>)
TROUPE_CALL_MESSAGE(reply<troupe::process>)
TROUPE_CALL_MESSAGE(reply<troupe::process_output>)
CAF_END_TYPE_ID_BLOCK(troupe_calls)

#undef TROUPE_CALL_MESSAGE

namespace troupe {

/// Registers troupe's message types. Call this before you create your actor
/// system, even if every runtime will own a separate system: CAF 1.x has one
/// table of types for the process, and a running system reads that table.
void register_types(caf::actor_system_config& config);

/// The handle of one run, as `runtime::start` returns it. The actor accepts:
///
///   result_atom            Replies once the run's sandboxes are gone.
///   cancel_atom            Cancels the run, unless the run has already ended.
///   subscribe_atom, actor  Sends that actor each later `event`, then the
///   result.
///
/// The run continues if you drop the handle, and is cancelled if you kill the
/// actor. After the run ends, the actor exits once its result has been
/// requested, its owner has died or its handle has been dropped.
#if CAF_MAJOR_VERSION < 1
using run_actor =
    caf::typed_actor<caf::replies_to<result_atom>::with<run_result>,
                     caf::reacts_to<cancel_atom>,
                     caf::reacts_to<subscribe_atom, caf::actor>>;
#else
using run_actor =
    caf::typed_actor<caf::result<run_result>(result_atom),
                     caf::result<void>(cancel_atom),
                     caf::result<void>(subscribe_atom, caf::actor)>;
#endif

/// The actors of your service that take an interest in a run.
struct audience {
  /// The run is cancelled if this actor dies. The run does not keep this actor
  /// alive.
  caf::actor owner{};
  /// This actor receives every event, from the first, and then the result.
  caf::actor subscriber{};
};

/// Makes a tool that sends each call to `server` as a `tool_request`. That
/// actor replies with a `std::string` or an error. The tool keeps a strong
/// handle to `server`.
tool actor_tool(tool_spec spec, caf::actor server);

namespace detail {

template <class Calls>
struct actor_of;

template <class... Calls>
struct actor_of<std::variant<Calls...>> {
#if CAF_MAJOR_VERSION < 1
  using type = caf::typed_actor<typename caf::replies_to<Calls>::template with<
                                    reply<typename Calls::answer>>...,
                                caf::reacts_to<cancel_atom>>;
#else
  using type =
      caf::typed_actor<caf::result<reply<typename Calls::answer>>(Calls)...,
                       caf::result<void>(cancel_atom)>;
#endif
};

} // namespace detail

/// The handle of a `sandbox` for actors. It accepts:
///
///   any call of `troupe::calls`   Replies with `reply<Call::answer>`.
///   cancel_atom                   Cancels the sender's open calls.
///
/// The actor holds a copy of the sandbox. Killing it cancels its open calls. It
/// ends with its runtime, and no handle may outlive its actor system.
using sandbox_actor = detail::actor_of<calls::any>::type;

/// Spawns an actor for a sandbox, and does not block. The handle is null only
/// if the sandbox's runtime is unusable.
sandbox_actor make_actor(sandbox of);

struct detail::with_caf {
  using run_actor = troupe::run_actor;
  using audience = troupe::audience;

  static run_actor start(runtime& on, const workflow& work,
                         std::optional<std::string> input, run_options options,
                         audience told);
};

} // namespace troupe
