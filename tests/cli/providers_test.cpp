#include <csignal>

#include <sys/stat.h>

#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(providers)

PROVIDER_TEST_CASE(what_one_agent_writes_in_a_container_the_next_reads,
                   cli_fixture, only("docker")) {
  model.answer_in_order(
      {calls("write_file",
             {{"path", "/workspace/poem.txt"}, {"content", "the sea"}}),
       says("written"),
       calls("execute_command", {{"command", "ls /.dockerenv; cat poem.txt"}}),
       says("read")});
  const auto ended =
      troupe({TROUPE_SOURCE "/examples/handover.yaml", "--image", test_image});
  BOOST_TEST(ended.out == "read\n", ended.err);
  BOOST_TEST(last_message(model.requests().back().body) ==
             "/.dockerenv\nthe sea");
  BOOST_TEST(model.connections() == 1);
  BOOST_TEST(engine({"ps", "-aq"}) == "");
}

PROVIDER_TEST_CASE(
    two_hundred_first_calls_share_one_container_and_start_no_exec, cli_fixture,
    only("docker")) {
  const auto since = std::to_string(std::time(nullptr));
  const auto name =
      output_of(flow("parallel: [" + times(200, "run: hostname >> log,") +
                     "], run: uniq -c log"));
  BOOST_TEST(has(name, " 200 "));
  const auto happened = engine({"events", "--since", since, "--until",
                                std::to_string(std::time(nullptr) + 1),
                                "--format", "{{.Action}}"});
  BOOST_TEST(has(happened, "create"));
  BOOST_TEST(!has(happened, "exec"));
}

PROVIDER_TEST_CASE(caps_reach_the_engine_and_its_log_is_off, cli_fixture,
                   only("docker")) {
  const endless_sleep sleeper;
  start(flow("run: " + sleeper.command(), "cpu: 0.5, memory_mb: 64"));
  BOOST_TEST(eventually([&] { return sleeper.running() == 1; }));
  BOOST_TEST(engine({"inspect", "--format",
                     "{{with .HostConfig}}{{.NanoCpus}} {{.Memory}} "
                     "{{.LogConfig.Type}}{{end}}",
                     running_container()}) == "500000000 67108864 none\n");
  ::kill(process, SIGTERM);
  wait();
}

PROVIDER_TEST_CASE(a_container_s_files_are_handed_back_to_the_host_s_user,
                   cli_fixture, only("docker")) {
  // Root plays another user by giving the run's files away before Docker
  // starts.
  const auto owner = ::geteuid() == 0 ? 4242 : ::geteuid();
  chmod(folder
            .write("bin/docker",
                   "#!/bin/sh\nchown " + std::to_string(owner) +
                       " \"$TROUPE_HOME\"/runs/*/*\nPATH=${PATH#*:} "
                       "exec docker \"$@\"\n")
            .c_str(),
        0755);
  variables["PATH"].insert(0, (folder.root / "bin:").string());
  output_of(flow("run: mkdir d; touch d/f"));
  struct stat facts {};
  ::stat((std::filesystem::directory_iterator {
           variables["TROUPE_HOME"] + "/runs"
         } -> path() /
          "workspace/d/f")
             .c_str(),
         &facts);
  BOOST_TEST(facts.st_uid == owner);
}

PROVIDER_TEST_CASE(a_missing_image_says_what_to_do, cli_fixture,
                   only("docker")) {
  const auto ended =
      run(flow("run: touch escaped"), {"--image", "127.0.0.1:1/absent"});
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(
      has(ended.err,
          "error: the image '127.0.0.1:1/absent' is not on this machine"));
}

BOOST_FIXTURE_TEST_CASE(
    without_docker_a_run_fails_and_nothing_lands_on_the_host, cli_fixture) {
  model.answer_in_order(
      {calls("execute_command", {{"command", "touch escaped"}}), says("fine")});
  const auto* boxed = "{run_on: docker, steps: [action: go]}";
  auto ended = run(boxed);
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(has(ended.err, "or use --run-on local\n"));
  variables["PATH"] = folder.root;
  BOOST_TEST(has(run("{run_on: docker, steps: [run: touch escaped]}").err,
                 "docker command is not on PATH"));
  BOOST_TEST(!folder.holds("escaped"));
  // The model now calls no tool, so the run does not need Docker.
  BOOST_TEST(output_of(boxed) == "fine");
}

BOOST_FIXTURE_TEST_CASE(
    local_mounts_the_workspace_where_the_kernel_allows_and_maps_it_elsewhere,
    cli_fixture, *needs_user_namespaces()) {
  const bool had_workspace = std::filesystem::exists("/workspace");
  const auto look =
      flow("run: 'touch /workspace/f; echo $PPID $PWD $(id -u) *'");
  BOOST_TEST(output_of(look) ==
             "1 /workspace " + std::to_string(::geteuid()) + " f");
  wrapper = {"unshare", "-U", "--map-user=4242", "--map-group=4242"};
  BOOST_TEST(output_of(look) == "1 /workspace 4242 f");
  wrapper = {"unshare",
             "-Ur",
             "sh",
             "-c",
             "echo 0 > /proc/sys/user/max_mnt_namespaces; exec \"$@\"",
             "sh"};
  const auto mapped = output_of(look);
  BOOST_TEST(has(mapped, variables["TROUPE_HOME"]));
  BOOST_TEST(mapped.ends_with("/workspace 0 f"));
  BOOST_TEST(std::filesystem::exists("/workspace") == had_workspace);
}

BOOST_FIXTURE_TEST_CASE(a_file_without_run_on_works_in_the_launch_directory,
                        cli_fixture) {
  BOOST_TEST(output_of("steps: [run: touch /workspace/here; pwd]") ==
             folder.root.string());
  BOOST_TEST(folder.holds("here"));
  BOOST_TEST(kept_nothing());
}

PROVIDER_TEST_CASE(a_payload_too_large_for_the_memory_cap_costs_only_its_step,
                   cli_fixture, only("docker")) {
  const auto ended = run(flow(
      "{run: yes | head -c 200000000, skip_on_failure: true}, run: echo alive",
      "memory_mb: 64"));
  BOOST_TEST(has(ended.err, "over the limit of 8 MiB"));
  BOOST_TEST(ended.out == "alive\n");
}

BOOST_AUTO_TEST_SUITE_END()
