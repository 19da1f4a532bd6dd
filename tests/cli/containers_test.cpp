#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(containers)

PROVIDER_TEST_CASE(
    any_image_with_a_shell_works_whatever_its_entrypoint_and_user, cli_fixture,
    container_engines) {
  BOOST_TEST(output_of(flow("run: mkdir -p d/e; echo hi > d/e/f, {tool: "
                            "read_file, args: {path: d/e/f}}"),
                       {"--image", "troupe-test:odd"}) == "hi\n");
  BOOST_TEST(has(run(flow("run: x"), {"--image", "troupe-test:no-shell"}).err,
                 "has no /bin/sh"));
  BOOST_TEST(engine({"volume", "ls", "-q"}) == "");
}

PROVIDER_TEST_CASE(the_network_can_be_turned_off, cli_fixture,
                   container_engines) {
  const auto* fetch = "run: wget -q -O - http://192.0.2.1:5000/v2/";
  BOOST_TEST(output_of(flow(fetch)) == "{}");
  BOOST_TEST(has(run(flow(fetch, "network: false")).err, "unreachable"));
}

PROVIDER_TEST_CASE(the_memory_cap_kills_the_command_and_says_so, cli_fixture,
                   container_engines) {
  const auto shown =
      results_of({sh("tail /dev/zero"), sh("kill -9 $$"), sh("echo alive")},
                 "memory_mb: 32");
  BOOST_TEST(
      shown[0].starts_with("Error (exit 137, killed for want of memory)"),
      shown[0]);
  BOOST_TEST(shown[1] == "Error (exit 137)");
  BOOST_TEST(shown[2] == "alive\n");
}

PROVIDER_TEST_CASE(the_cpu_cap_throttles, cli_fixture, container_engines) {
  output_of(flow(
      "run: \"until cat /sys/fs/cgroup/cpu.stat /sys/fs/cgroup/cpu*/cpu.stat | "
      "grep -q '^nr_throttled [1-9]'; do :; done\"",
      "cpu: 0.2, timeout: 20"));
}

PROVIDER_TEST_CASE(an_image_is_pulled_with_progress_unless_that_is_forbidden,
                   cli_fixture, only("docker")) {
  const words remote{"--image", "127.0.0.1:5000/remote:1"};
  BOOST_TEST(
      has(run(flow("run: x", "pull: false"), remote).err, "'pull' is false"));
  const auto ended = run(flow("run: echo hi"), remote);
  BOOST_TEST(ended.out == "hi\n");
  BOOST_TEST(has(ended.err, "provisioning: 1: Pulling from remote"));
}

BOOST_FIXTURE_TEST_CASE(progress_that_arrives_in_pieces_is_shown_whole,
                        cli_fixture) {
  const auto script = folder.write(
      "bin/docker", "#!/bin/sh\n[ $1 = run ] || exit 0\nprintf '1: ' >&2\n"
                    "sleep 0.3\necho Pulling from afar >&2\nexit 125\n");
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  variables["PATH"].insert(0, (folder.root / "bin:").string());
  BOOST_TEST(has(run("{run_on: docker, steps: [run: x]}").err,
                 "provisioning: 1: Pulling from afar\n"));
}

PROVIDER_TEST_CASE(a_context_that_points_elsewhere_is_taken_for_remote,
                   cli_fixture, only("docker")) {
  variables.erase("DOCKER_HOST");
  engine({"context", "create", "far", "--docker", "host=tcp://127.0.0.1:2375"});
  variables["DOCKER_CONTEXT"] = "far";
  BOOST_TEST(has(output_of(flow("run: grep workspace /proc/self/mountinfo")),
                 "/volumes/"));
}

PROVIDER_TEST_CASE(container_means_podman_when_there_is_no_docker, cli_fixture,
                   only("podman")) {
  std::filesystem::create_directory(folder.root / "bin");
  for (const auto* program : {"podman", "runc"})
    start_program({"sh", "-c",
                   std::string{"ln -s $(PATH=$PATH:/usr/sbin command -v "} +
                       program + ") bin"}),
        wait();
  variables["PATH"] = folder.root / "bin";
  BOOST_TEST(output_of(flow("run: ls /run/.containerenv"),
                       {"--run-on", "container"}) == "/run/.containerenv");
}

BOOST_AUTO_TEST_SUITE_END()
