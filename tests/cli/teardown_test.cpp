#include <csignal>

#include <sys/stat.h>

#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(teardown)

PROVIDER_TEST_CASE(
    a_failed_step_leaves_no_process_and_no_container_but_keeps_the_work,
    cli_fixture, all_providers, not_live()) {
  const endless_sleep sleeper;
  const auto ended = run(flow("run: 'setsid " + sleeper.command() +
                              " & echo work > f', run: echo no >&2; exit 97"));
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(ended.out == "");
  BOOST_TEST(has(ended.err, "troupe: error: step 2:run failed: exit 97: no\n"));
  stop_server();
  BOOST_TEST(sleeper.running() == 0U);
  BOOST_TEST(sandboxes_left() == "");
  if (server || provider == "inplace") {
    BOOST_TEST(folder.read(server ? server->last_run() / "workspace/f"
                                  : "place/f") == "work\n");
    return;
  }
  const auto kept = std::filesystem::directory_iterator {
    variables["TROUPE_HOME"] + "/runs"
    } -> path() / "workspace";
  BOOST_TEST(has(ended.err, "workspace " + kept.string()));
  BOOST_TEST(folder.read(kept / "f") == "work\n");
}

PROVIDER_TEST_CASE(no_signal_leaves_anything_behind_or_touches_another_run,
                   cli_fixture, all_providers, not_live()) {
  const endless_sleep bystander;
  cli_fixture other;
  other.service = service;
  other.use(provider);
  other.start(other.flow("run: " + bystander.command()));
  BOOST_TEST(eventually([&] { return bystander.running() == 1; }));
  const auto before = sandboxes_left();
  for (const auto& [signal, status] :
       {std::pair{SIGINT, 130}, {SIGTERM, 143}, {SIGKILL, -SIGKILL}}) {
    const endless_sleep sleeper;
    start(flow("run: setsid " + sleeper.command() + " & " + sleeper.command()));
    BOOST_TEST(eventually([&] { return sleeper.running() == 2; }));
    ::killpg(process, signal);
    BOOST_TEST(wait().status == status);
    const auto clean = [&] {
      return sleeper.running() == 0 && sandboxes_left() == before &&
             // A killed adapter leaves no watchdog to delete its lease.
             (kept_nothing() || provider == "adapter");
    };
    BOOST_TEST((signal == SIGKILL ? eventually(clean) : clean()));
  }
  BOOST_TEST(bystander.running() == 1U);
  ::kill(other.process, SIGTERM);
  other.wait();
}

PROVIDER_TEST_CASE(a_kill_at_any_moment_of_provisioning_leaks_nothing,
                   cli_fixture, container_engines) {
  const auto has_recorded_a_lease = [&] {
    std::error_code ignored;
    for (const auto& file :
         std::filesystem::directory_iterator{state() / "leases", ignored})
      if (file.path().extension() == ".json")
        return true;
    return false;
  };
  for (const int delay : {0, 0, 10, 50, 90, 130, 170, 210}) {
    start(flow("run: " + endless_sleep{}.command()));
    // With no pause between looks, the kill can come before the watchdog has
    // its configuration.
    const auto deadline =
        std::chrono::steady_clock::now() + std::chrono::seconds{30};
    while (!has_recorded_a_lease())
      BOOST_TEST_REQUIRE((std::chrono::steady_clock::now() < deadline));
    std::this_thread::sleep_for(std::chrono::milliseconds{delay});
    ::killpg(process, SIGKILL);
    wait();
    // The watchdog deletes the lease last of all.
    BOOST_TEST(eventually([&] { return !holds_a_lease(); }));
    BOOST_TEST(sandboxes_left() == "");
  }
}

PROVIDER_TEST_CASE(a_container_that_dies_fails_the_run, cli_fixture,
                   container_engines) {
  const endless_sleep sleeper;
  start(flow("run: " + sleeper.command()));
  BOOST_TEST(eventually([&] { return sleeper.running() == 1; }));
  engine({"kill", running_container()});
  const auto ended = wait();
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(has(ended.err, "the sandbox died during the run"));
  BOOST_TEST(sandboxes_left() == "");
}

BOOST_FIXTURE_TEST_CASE(a_reader_of_events_that_stalls_cannot_defy_a_signal,
                        cli_fixture) {
  const endless_sleep sleeper;
  ::mkfifo((folder.root / "pipe").c_str(), 0600);
  const descriptor never_read{
      ::open((folder.root / "pipe").c_str(), O_RDWR | O_CLOEXEC)};
  start(flow("run: seq 100000, run: " + sleeper.command()),
        {"--events", "pipe"});
  BOOST_TEST(eventually([&] { return sleeper.running() == 1; }));
  ::kill(process, SIGTERM);
  BOOST_TEST(wait().status == 143);
  BOOST_TEST(sleeper.running() == 0U);
}

BOOST_AUTO_TEST_SUITE_END()
