#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "providers/guest/account.hpp"

namespace troupe::core::guest {

/// What a shell is given besides its words.
struct shell_setting {
  /// These become descriptors 0 to 3, and -1 means none. No stream may have a
  /// lower number than its position.
  std::array<int, 4> streams{};
  int folder = -1;           ///< The working folder, if not the guest's own.
  bool has_terminal = false; ///< Stream 0 becomes the controlling terminal.
  const account* run_as = nullptr; ///< Null for the guest's own user.
};

/// Starts a shell in a session of its own. `posix_spawn` would hold the guest
/// until the child had been given a core and had loaded the program; this class
/// does not wait. The child reads the object meanwhile, so keep the object
/// until the child has ended or been sent SIGKILL.
///
/// The calling process must have no signal handlers, and no signal ignored.
class shell {
public:
  using words = std::vector<std::string>;

  /// A variable in `own` overrides one of the same name in `common`, or earlier
  /// in `own`.
  shell(std::string program, words arguments, words own,
        std::shared_ptr<const words> common);

  /// Returns -1, with `errno` set, on failure.
  pid_t start(const shell_setting& setting);

  const std::string& program() const { return program_; }

  /// The `errno` for which the child could not run the shell, or 0. It is valid
  /// once the child has ended.
  int failure() const { return failure_; }

private:
  static int become_the_shell(void* self);

  std::string program_;
  words arguments_;
  words own_;
  std::shared_ptr<const words> common_;
  std::vector<char*> argument_list_;
  std::vector<char*> environment_list_;
  shell_setting setting_;
  account run_as_; ///< The ids of `setting_.run_as`, which may not last.
  std::atomic<int> failure_ = 0;
  alignas(16) std::array<char, 8192> stack_;
};

} // namespace troupe::core::guest
