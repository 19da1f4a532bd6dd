#pragma once

// troupe among the actors of a CAF service, on CAF 0.17 or 1.x.

#include <caf/all.hpp>

#include <troupe/runtime.hpp>

// Linking to troupe::troupe defines it as it was when the library was built.
#ifndef TROUPE_FIRST_TYPE_ID
#error "define TROUPE_FIRST_TYPE_ID as it was when troupe was built"
#endif

namespace troupe {

/// troupe takes this many type IDs, from TROUPE_FIRST_TYPE_ID on.
inline constexpr caf::type_id_t type_ids_reserved = 100;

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

namespace troupe {

/// Call it before the actor system is made, even if every runtime is to own
/// another: CAF 1.x has one table of types, which a running system reads.
void register_types(caf::actor_system_config& config);

/// One run.
///
///   result_atom            answered once the run's sandboxes are gone
///   cancel_atom            the result is then `cancelled`, unless it had ended
///   subscribe_atom, actor  sends it each `event` from now on, then the result
///
/// The run goes on if its handle is dropped, and is cancelled if the actor is
/// killed. Once the run has ended, the actor waits until its result has been
/// asked for, its owner has died or its handle is dropped, and then exits.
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

struct audience {
  /// If it dies, the run is cancelled. The run does not keep it alive.
  caf::actor owner{};
  /// Subscribed from the first event.
  caf::actor subscriber{};
};

/// A tool that sends each call to an actor, as a `tool_request`. The actor
/// answers with a `std::string`, or with an error. The tool holds its handle.
tool actor_tool(tool_spec spec, caf::actor server);

struct detail::with_caf {
  using run_actor = troupe::run_actor;
  using audience = troupe::audience;

  static run_actor start(runtime& on, const workflow& work,
                         std::optional<std::string> input, run_options options,
                         audience told);
};

} // namespace troupe
