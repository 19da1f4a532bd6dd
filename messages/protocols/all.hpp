#pragma once

// Registers every protocol's messages with CAF. Include this header before
// sending any of them.

#include "messages/protocols/run_handle.hpp"
#include "messages/protocols/supervisor.hpp"

// The first twenty IDs and the last thirty are for the public messages.
CAF_BEGIN_TYPE_ID_BLOCK(troupe_core, TROUPE_FIRST_TYPE_ID + 20)

// These messages hold pointers, so they may never leave the process.
#define TROUPE_LOCAL_MESSAGE(name)                                             \
  CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::core::name)                            \
  CAF_ADD_TYPE_ID(troupe_core, (troupe::core::name))

TROUPE_LOCAL_MESSAGE(call_answered)
TROUPE_LOCAL_MESSAGE(submit_call)
TROUPE_LOCAL_MESSAGE(cancel_call)
TROUPE_LOCAL_MESSAGE(close_sandbox)
TROUPE_LOCAL_MESSAGE(provider_reported)
TROUPE_LOCAL_MESSAGE(sandbox_closed)
TROUPE_LOCAL_MESSAGE(model_answered)
TROUPE_LOCAL_MESSAGE(ask_model)
TROUPE_LOCAL_MESSAGE(cancel_request)
TROUPE_LOCAL_MESSAGE(attempt_ended)
TROUPE_LOCAL_MESSAGE(retry_due)
TROUPE_LOCAL_MESSAGE(rpm_slot_freed)
TROUPE_LOCAL_MESSAGE(step_done)
TROUPE_LOCAL_MESSAGE(start_step)
TROUPE_LOCAL_MESSAGE(stop_step)
TROUPE_LOCAL_MESSAGE(continue_step)
TROUPE_LOCAL_MESSAGE(cancel_run)
TROUPE_LOCAL_MESSAGE(warn_user)
TROUPE_LOCAL_MESSAGE(stop_overdue)
TROUPE_LOCAL_MESSAGE(pause_over)
TROUPE_LOCAL_MESSAGE(intents_stored)
TROUPE_LOCAL_MESSAGE(abort_run)
TROUPE_LOCAL_MESSAGE(server_stopped)
TROUPE_LOCAL_MESSAGE(await_earlier_calls)
TROUPE_LOCAL_MESSAGE(idleness_due)
TROUPE_LOCAL_MESSAGE(dismiss_run)
TROUPE_LOCAL_MESSAGE(branch_sandbox_spawned)
TROUPE_LOCAL_MESSAGE(hosted_sessions_ended)
TROUPE_LOCAL_MESSAGE(hold_released)
TROUPE_LOCAL_MESSAGE(extend_stop)
TROUPE_LOCAL_MESSAGE(renew_sandbox)
TROUPE_LOCAL_MESSAGE(find_sandbox)

#undef TROUPE_LOCAL_MESSAGE

CAF_END_TYPE_ID_BLOCK(troupe_core)
