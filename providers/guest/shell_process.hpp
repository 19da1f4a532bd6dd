#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include <sys/types.h>

namespace troupe::core::guest {

/// Starts `/bin/sh` in a session of its own. `posix_spawn` would hold the guest
/// until the child had been given a core and had loaded the program; this does
/// not wait. The child reads this object meanwhile, so keep it until the child
/// has ended or been sent SIGKILL.
///
/// Only for a process with no signal handlers, and no signal ignored.
class shell {
public:
  using words = std::vector<std::string>;

  /// Of two variables with one name, that in `own` wins over that in `common`.
  shell(words arguments, words own, std::shared_ptr<const words> common);

  /// `streams` become descriptors 0 to 3; -1 is none. No stream may be a lower
  /// number than its position. Gives -1, with `errno` set, on failure.
  pid_t start(const std::array<int, 4>& streams);

  /// Once the child has ended: why it could not run the shell, or 0.
  int failure() const { return failure_; }

private:
  static int become_the_shell(void* self);

  words arguments_;
  words own_;
  std::shared_ptr<const words> common_;
  std::vector<char*> argument_list_;
  std::vector<char*> environment_list_;
  std::array<int, 4> streams_{};
  std::atomic<int> failure_ = 0;
  alignas(16) std::array<char, 8192> stack_;
};

} // namespace troupe::core::guest
