#pragma once

// The waits and the refusals of `start_process` and `use_process`. The guest
// and the shell adapter share these, so that both answer alike.

#include <chrono>

#include "messages/values/sandbox_calls.hpp"
#include "providers/guest/file_lines.hpp"

namespace troupe::core::guest {

/// With no `wait_ms`, a call is answered once the output has paused this long.
inline constexpr std::chrono::milliseconds pause_in_output{300};

/// With no `wait_ms`, a call waits no longer than this.
inline constexpr std::chrono::milliseconds usual_process_wait{2000};

/// A process that is stopped has this long between SIGTERM and SIGKILL.
inline constexpr std::chrono::milliseconds grace_to_stop{1000};

/// Ctrl-D. As the end of an input to a pipe, it closes the pipe.
inline constexpr char end_of_input = '\x04';

inline tl::unexpected<error> no_such_process(const std::string& name) {
  return fail("no process is named '" + shown_line(name) +
              "'. If the run was resumed, its earlier processes are gone: "
              "start it again");
}

inline tl::unexpected<error> process_is_running(const std::string& name) {
  return fail("a process named '" + shown_line(name) +
              "' is already running; stop it, or choose another name");
}

inline tl::unexpected<error> too_many_processes() {
  return fail("the limit of " + std::to_string(most_processes) +
              " processes is reached; stop one first");
}

inline tl::unexpected<error> no_terminal(const std::string& why) {
  return fail("this sandbox has no terminal to give (" + why +
              "); start the process without tty");
}

} // namespace troupe::core::guest
