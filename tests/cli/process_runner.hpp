#pragma once

#include <functional>
#include <map>

#include <sys/types.h>

#include "tests/support/scratch.hpp"

namespace troupe::core::test {

using words = std::vector<std::string>;

struct process_result {
  int status = 0; ///< A negative status is the signal that ended the process.
  std::string out;
  std::string err;
};

/// Runs one program at a time in a temporary folder, with no variables but its
/// own. The program's streams are that folder's files .in, .out and .err.
class process_runner {
public:
  process_runner();
  ~process_runner();

  /// Starts `command` in a session of its own.
  void start_program(words command);

  /// Waits for the program to end, and fails if a sanitizer made a report.
  process_result wait();

  /// Waits until `holds`, and then kills the program's process group.
  void kill_when(const std::function<bool()>& holds);

  scratch folder;
  std::map<std::string, std::string> variables;
  std::string terminal; ///< If set, this is the program's terminal and input.
  pid_t process = -1;
};

} // namespace troupe::core::test
