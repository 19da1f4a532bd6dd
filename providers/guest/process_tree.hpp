#pragma once

// Finds and kills the processes that commands have started.

#include <string>
#include <vector>

#include <sys/types.h>

namespace troupe::core::guest {

/// The session of a shell that has been reaped, whose number may be reused.
inline constexpr pid_t no_session = -1;

/// The two marks that a command's processes inherit.
struct process_marks {
  pid_t session = 0;
  std::string variable; ///< The variable, as `NAME=value`.
};

/// Kills each descendant of this process that bears a mark, and all below it.
/// The variable finds a daemon that left both its session and its parent.
void kill_marked(const std::vector<process_marks>& doomed);

/// Kills and reaps every descendant. This process must be their reaper.
void kill_descendants();

} // namespace troupe::core::guest
