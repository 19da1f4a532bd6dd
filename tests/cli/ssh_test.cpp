#include <csignal>
#include <sstream>

#include <sys/syscall.h>

#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(ssh)

namespace {

bool is_epoll_wait(long system_call) {
#ifdef SYS_epoll_wait
  return system_call == SYS_epoll_wait;
#else
  return system_call == SYS_epoll_pwait;
#endif
}

} // namespace

PROVIDER_TEST_CASE(twenty_branches_share_one_connection_and_each_runs_once,
                   cli_fixture, only("ssh")) {
  BOOST_TEST(output_of(flow("parallel: [" +
                            times(20, "run: 'echo >> log; until [ $(wc -l < "
                                      "log) = 20 ]; do sleep 0.05; done',") +
                            "], run: wc -l < log")) == "20");
}

PROVIDER_TEST_CASE(a_folder_that_the_user_named_stays_and_one_of_ours_goes,
                   cli_fixture, only("ssh")) {
  BOOST_TEST(!std::filesystem::exists(output_of(flow("run: dirname $PWD"))));
  const auto named =
      folder.write("far away/old", "was there").parent_path().string();
  BOOST_TEST(output_of(flow("run: echo new > /workspace/new; pwd",
                            "collect: [old], workdir: " + named)) == named);
  BOOST_TEST(folder.read("far away/old") == "was there");
  BOOST_TEST(folder.read("artifacts/old") == "was there");
  const auto patch = troupe({"diff", "last"}).out;
  BOOST_TEST(has(patch, "+new"));
  BOOST_TEST(!has(patch, "old"));
}

BOOST_FIXTURE_TEST_CASE(a_host_that_never_answers_fails_with_its_name,
                        cli_fixture) {
  const auto port = model.url().substr(17, model.url().size() - 20);
  folder.write("config", "Host mute\nHostName 127.0.0.1\nPort " + port + "\n");
  const auto ended = run("{run_on: ssh, sandbox: {host: mute, ssh_config: "
                         "config}, steps: [run: x]}");
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(has(ended.err, "cannot start a sandbox on mute"));
}

PROVIDER_TEST_CASE(a_link_that_drops_without_a_word_ends_the_remote_commands,
                   cli_fixture, only("ssh")) {
  std::filesystem::permissions(
      folder.write(
          "bin/ssh",
          "#!/bin/sh\necho $$ > pid\nPATH=${PATH#*:} exec ssh \"$@\"\n"),
      std::filesystem::perms{0755});
  variables["PATH"].insert(0, (folder.root / "bin:").string());
  const endless_sleep sleeper;
  start(flow("run: " + sleeper.command(), "ttl: 4"));
  BOOST_TEST(eventually([&] { return sleeper.running() == 1; }));
  const pid_t client = std::stoi(folder.read("pid"));
  ::kill(client, SIGSTOP);
  BOOST_TEST(eventually([&] { return sleeper.running() == 0; }));
  ::kill(client, SIGCONT);
  const auto ended = wait();
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(has(ended.err, "error: the sandbox"));
}

// The last case shows what the guest does when its wait for troupe runs out.
// This one shows that, however long the ttl, the wait is at most 30 s over ssh.
// It reads the timeout that the guest gave the kernel, and does not sit it out.
PROVIDER_TEST_CASE(the_guest_waits_for_a_silent_link_no_longer_than_30_s,
                   cli_fixture, only("ssh", "local-bare"), needs_services()) {
  const auto pid_file = (folder.root / "guest").string();
  const endless_sleep sleeper;
  start(flow("run: echo $PPID > " + pid_file + "; " + sleeper.command(),
             "ttl: 3600, timeout: 3600"));
  BOOST_TEST_REQUIRE(eventually([&] { return sleeper.running() == 1; }));
  const auto guest = std::to_string(std::stoi(folder.read(pid_file)));
  long timeout_ms = 0;
  BOOST_TEST_REQUIRE(eventually([&] {
    std::istringstream call{folder.read("/proc/" + guest + "/syscall")};
    long number = -1;
    std::string skipped;
    call >> number >> skipped >> skipped >> skipped >> std::hex >> timeout_ms;
    return call && is_epoll_wait(number);
  }));
  // A local guest has no such cap, which shows that the right value is read.
  BOOST_TEST((timeout_ms <= 30'000) == (provider == "ssh"), timeout_ms);
  ::kill(process, SIGTERM);
  wait();
}

BOOST_AUTO_TEST_SUITE_END()
