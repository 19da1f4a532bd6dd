#pragma once

#include "messages/values/sandbox_calls.hpp"
#include "providers/guest/shell_process.hpp"

namespace troupe::core::guest {

/// A shell that has been started.
struct launched {
  /// Says why the shell could not run, once its process has ended.
  result<void> ran() const;

  pid_t process = 0;
  std::unique_ptr<shell> started;
};

/// The variable that marks the processes of a call.
std::string mark_of(request_id id);

/// Returns the path of a program, looking on `PATH` if `name` has no slash.
std::optional<std::string> find_program(const std::string& name);

/// Starts the shells of commands and of processes, in the sandbox's
/// environment.
class launcher {
public:
  /// `run_as` is null for the guest's own user.
  explicit launcher(const account* run_as) : run_as_(run_as) {}

  /// Each addition is `NAME=value`.
  void set_environment(const std::vector<std::string>& additions);

  /// Takes the script, the arguments and the variables out of `call`. Stream 3
  /// of `setting` is the launcher's to set.
  result<launched> launch(request_id id, run_command& call,
                          shell_setting setting) const;

private:
  const account* run_as_;
  std::shared_ptr<const shell::words> environment_ =
      std::make_shared<const shell::words>();
};

} // namespace troupe::core::guest
