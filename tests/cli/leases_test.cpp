#include <csignal>

#include <sys/stat.h>

#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

namespace fs = std::filesystem;

const auto leased_providers =
    hosted_and({"local", "sandlock-bare", "docker", "docker-remote", "podman",
                "ssh", "adapter", "kubernetes"});

/// A watchdog or a guest can end each of these without its owner.
const provider_list watched_providers{"local",  "local-bare", "docker",
                                      "podman", "ssh",        "kubernetes"};

/// `stop --force` ends the first by a signal and the second by a command. Only
/// the process that holds the last two can end them.
const provider_list forcible_providers{"local", "docker", "ssh", "adapter"};

struct lease_fixture : cli_fixture {
  void start_sleeping(const std::string& settings = "") {
    start(flow("run: echo work > f; setsid " + sleeper.command() + " & wait",
               settings));
    BOOST_TEST_REQUIRE(eventually([&] { return sleeper.running() == 1; }));
  }

  value listed() {
    return parse_json(troupe_meanwhile({"ps", "--json"}).out).value();
  }

  /// Gives the one child of a process that the test started.
  pid_t child_of(pid_t parent) {
    for (const auto& thread :
         fs::directory_iterator{"/proc/" + std::to_string(parent) + "/task"})
      if (const auto children = folder.read(thread.path() / "children");
          !children.empty())
        return std::stoi(children);
    BOOST_FAIL("it has no child");
    return 0;
  }

  /// Kills troupe, its watchdog and the guest before any of them can tidy up.
  void kill_them_all() {
    const auto watchdog = child_of(process);
    const std::array all{process, watchdog, child_of(watchdog)};
    for (const int signal : {SIGSTOP, SIGKILL})
      for (const auto each : all)
        ::kill(each, signal);
    wait();
    BOOST_TEST(eventually(
        [&] { return text_field(listed().at(0), "state") == "stray"; }));
  }

  endless_sleep sleeper;
};

} // namespace

BOOST_AUTO_TEST_SUITE(leases)

PROVIDER_TEST_CASE(ps_shows_a_sandbox_gc_spares_it_and_stop_ends_it,
                   lease_fixture, leased_providers, not_live()) {
  start_sleeping();
  BOOST_TEST(troupe_meanwhile({"gc", "--older-than", "0"}).out == "");
  const auto all = listed();
  BOOST_TEST(all.size() == 1U);
  BOOST_TEST(text_field(all.at(0), "state") == "live");
  const std::string id{text_field(all.at(0), "id")};
  BOOST_TEST(troupe_meanwhile({"stop", id}).out == "stopped " + id + "\n");
  BOOST_TEST(sleeper.running() == 0U);
  BOOST_TEST(listed().empty());
  const auto ended = wait();
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(has(ended.err, "was stopped by troupe stop"));
  BOOST_TEST(folder.read(last_run() / "workspace/f") == "work\n");
  BOOST_TEST(sandboxes_left() == "");
}

PROVIDER_TEST_CASE(stop_by_force_ends_a_live_sandbox, lease_fixture,
                   forcible_providers) {
  start_sleeping();
  BOOST_TEST(troupe_meanwhile({"stop", "--all", "--force"}).status == 0);
  BOOST_TEST_REQUIRE(eventually([&] { return sleeper.running() == 0; }));
  BOOST_TEST(wait().status == 1);
}

PROVIDER_TEST_CASE(stop_does_without_an_owner_that_is_frozen, lease_fixture,
                   watched_providers) {
  start_sleeping();
  ::kill(process, SIGSTOP);
  BOOST_TEST(troupe_meanwhile({"stop", "--all"}).status == 0);
  BOOST_TEST(eventually([&] { return sleeper.running() == 0; }));
  BOOST_TEST(sandboxes_left() == "");
  ::kill(process, SIGCONT);
  BOOST_TEST(wait().status == 1);
}

// The host pings the guest every second here, the same way on every provider.
BOOST_FIXTURE_TEST_CASE(the_ttl_spares_a_sandbox_whose_owner_lives,
                        lease_fixture) {
  BOOST_TEST(output_of(flow("run: sleep 5, run: echo on", "ttl: 4")) == "on");
}

PROVIDER_TEST_CASE(the_ttl_reclaims_a_sandbox_once_its_owner_is_silent,
                   lease_fixture, watched_providers) {
  start(flow("run: " + sleeper.command(), "ttl: 4"));
  BOOST_TEST(eventually([&] { return sleeper.running() == 1; }));
  ::kill(process, SIGSTOP);
  BOOST_TEST(
      eventually([&] { return sleeper.running() == 0 && !holds_a_lease(); }));
  BOOST_TEST(sandboxes_left() == "");
  ::kill(process, SIGCONT);
  BOOST_TEST(has(wait().err, "for its whole ttl"));
}

BOOST_FIXTURE_TEST_CASE(racing_gcs_reclaim_a_stray_once_and_spare_a_live_run,
                        lease_fixture) {
  use("local-bare");
  start_sleeping();
  kill_them_all();
  BOOST_TEST(sleeper.running() == 1U);
  lease_fixture other;
  other.variables = variables;
  other.start_sleeping();
  BOOST_TEST(
      troupe({"gc", "--dry-run"}).out.starts_with("would reclaim troupe-"));
  BOOST_TEST(sleeper.running() == 1U);
  std::array<cli_fixture, 3> racers;
  for (auto& each : racers) {
    each.variables = variables;
    each.start_program({TROUPE_PROGRAM, "gc"});
  }
  std::string said;
  for (auto& each : racers) {
    const auto ended = each.wait();
    BOOST_TEST(ended.status == 0);
    said += ended.out;
  }
  BOOST_TEST(std::count(said.begin(), said.end(), '\n') == 1);
  BOOST_TEST(sleeper.running() == 0U);
  BOOST_TEST(other.sleeper.running() == 1U);
  BOOST_TEST(listed().size() == 1U);
}

PROVIDER_TEST_CASE(a_release_that_is_not_confirmed_says_how_to_reclaim_it,
                   lease_fixture, only("docker")) {
  // This engine makes the container, and then cannot be reached.
  const auto path = variables["PATH"];
  ::chmod(folder
              .write("bin/docker",
                     "#!/bin/sh\n[ $1 = run ] && shift && PATH=${PATH#*:} "
                     "docker create \"$@\" >/dev/null\nexit 7\n")
              .c_str(),
          0755);
  variables["PATH"].insert(0, (folder.root / "bin:").string());
  const auto ended = run(flow("run: x=1"));
  const std::string id{text_field(listed().at(0), "id")};
  BOOST_TEST(ended.status == 3);
  BOOST_TEST(has(ended.err, "troupe stop " + id));
  BOOST_TEST(troupe({"gc", "--older-than", "0"}).status == 3);
  BOOST_TEST(exists(last_run()));
  variables["PATH"] = path;
  BOOST_TEST(sandboxes_left() != "");
  const auto address =
      std::exchange(variables["DOCKER_HOST"], "unix:///no-engine");
  BOOST_TEST(troupe({"gc"}).out == "reclaimed " + id + "\n");
  variables["DOCKER_HOST"] = address;
  BOOST_TEST(sandboxes_left() == "");
}

BOOST_FIXTURE_TEST_CASE(
    troupe_tidies_up_itself_if_its_watchdog_and_guest_are_killed,
    lease_fixture) {
  use("local-bare");
  start_sleeping();
  const auto watchdog = child_of(process);
  const auto guest = child_of(watchdog);
  for (const int signal : {SIGSTOP, SIGKILL})
    for (const auto each : {guest, watchdog})
      ::kill(each, signal);
  BOOST_TEST(wait().status == 1);
  BOOST_TEST(sleeper.running() == 0U);
  BOOST_TEST(!holds_a_lease());
}

BOOST_FIXTURE_TEST_CASE(
    a_second_signal_leaves_at_once_and_the_watchdog_finishes, lease_fixture) {
  start_sleeping();
  const auto guest = child_of(child_of(process));
  ::kill(guest, SIGSTOP);
  ::kill(process, SIGINT);
  ::kill(process, SIGTERM);
  BOOST_TEST(wait().status == 130);
  BOOST_TEST(holds_a_lease());
  BOOST_TEST(
      eventually([&] { return sleeper.running() == 0 && !holds_a_lease(); }));
}

BOOST_FIXTURE_TEST_CASE(gc_prunes_old_runs_and_nothing_that_is_not_its_own,
                        lease_fixture) {
  folder.write("mine/kept", "");
  output_of(flow("run: 'echo x > f; ln -s " + (folder.root / "mine").string() +
                 " link'"));
  const auto old = last_run();
  output_of("steps: [run: x=1]", {"-C", "mine"});
  folder.write(state() / "runs/notes/kept", "");
  folder.write(state() / "leases/notes.json", "");
  last_write_time(old / "journal.jsonl",
                  fs::file_time_type::clock::now() - std::chrono::days{31});
  BOOST_TEST(has(troupe({"gc", "--dry-run"}).out,
                 "would prune run " + old.filename().string()));
  BOOST_TEST(exists(old));
  BOOST_TEST(
      troupe({"gc"}).out.starts_with("pruned run " + old.filename().string()));
  BOOST_TEST(!exists(old));
  BOOST_TEST(exists(last_run()));
  troupe({"gc", "--older-than", "0"});
  BOOST_TEST(!exists(last_run()));
  for (const auto& kept :
       {folder.root / "mine/kept", state() / "runs/notes/kept",
        state() / "leases/notes.json"})
    BOOST_TEST(exists(kept));
}

BOOST_FIXTURE_TEST_CASE(a_lease_that_cannot_be_read_is_named_and_left,
                        lease_fixture) {
  const auto newer = folder.write(state() / "leases/troupe-x.json",
                                  R"({"format":"troupe-lease","v":2})");
  BOOST_TEST(has(troupe({"ps"}).out, "unreadable"));
  for (const auto& command : {words{"gc"}, words{"stop", "--all"}}) {
    const auto ended = troupe(command);
    BOOST_TEST(ended.status == 3);
    BOOST_TEST(has(ended.err, newer.string() + ": it is in format 2"));
  }
  BOOST_TEST(exists(newer));
}

BOOST_FIXTURE_TEST_CASE(looking_makes_nothing_and_stop_wants_a_real_name,
                        lease_fixture) {
  BOOST_TEST(troupe({"ps", "--json"}).out + troupe({"runs", "--json"}).out ==
             "[]\n[]\n");
  BOOST_TEST(troupe({"gc"}).status + troupe({"stop", "--all"}).status == 0);
  BOOST_TEST(!exists(state()));
  for (const auto& command : {words{"stop"}, words{"stop", "nope"},
                              words{"gc", "--older-than", "-1"}})
    BOOST_TEST(troupe(command).status == 2);
}

BOOST_FIXTURE_TEST_CASE(gc_spares_an_old_workspace_that_a_live_run_works_in,
                        lease_fixture) {
  output_of(flow("run: touch f"));
  const auto kept = last_run() / "workspace";
  start("steps: [run: " + sleeper.command() + "]", {"-C", kept});
  BOOST_TEST(eventually([&] { return sleeper.running() == 1; }));
  BOOST_TEST(troupe_meanwhile({"gc", "--older-than", "0"}).out == "");
}

BOOST_AUTO_TEST_SUITE_END()
