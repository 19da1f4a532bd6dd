#include "tests/cli/process_runner.hpp"

#include <csignal>
#include <utility>

#include <spawn.h>
#include <sys/wait.h>

#include "providers/io/descriptor.hpp"
#include "providers/io/environment.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/requirement.hpp"

namespace troupe::core::test {

process_runner::process_runner()
    : variables{{"PATH", suite_variable("PATH")}, {"HOME", folder.root}} {}

process_runner::~process_runner() {
  if (process > 0) {
    ::kill(process, SIGKILL);
    wait();
  }
}

void process_runner::start_program(words command) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.root.c_str());
  posix_spawn_file_actions_addopen(&actions, 0,
                                   terminal.empty() ? ".in" : terminal.c_str(),
                                   O_RDWR | O_CREAT, 0600);
  for (const int stream : {1, 2})
    posix_spawn_file_actions_addopen(&actions, stream,
                                     stream == 1 ? ".out" : ".err",
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  const int failure =
      posix_spawnp(&process, command.front().c_str(), &actions, &attributes,
                   c_strings(command).data(),
                   c_strings(environment{variables}.entries()).data());
  posix_spawn_file_actions_destroy(&actions);
  BOOST_TEST_REQUIRE(failure == 0);
}

process_result process_runner::wait() {
  int status = 0;
  ::waitpid(std::exchange(process, -1), &status, 0);
  process_result ended{WIFEXITED(status) ? WEXITSTATUS(status)
                                         : -WTERMSIG(status),
                       folder.read(".out"), folder.read(".err")};
  // A sanitizer exits with 1, which could pass for the failure that was
  // expected.
  BOOST_TEST(!has(ended.err, "Sanitizer"), ended.err);
  BOOST_TEST(!has(ended.err, "runtime error"), ended.err);
  return ended;
}

void process_runner::kill_when(const std::function<bool()>& holds) {
  BOOST_TEST_REQUIRE(eventually(holds));
  ::killpg(process, SIGKILL);
  wait();
}

} // namespace troupe::core::test
