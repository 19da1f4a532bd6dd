#include <csignal>

#include "messages/text/text.hpp"
#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(kubernetes)

struct cluster_fixture : cli_fixture {
  void start_sleeping(const std::string& settings = "") {
    start(flow("run: " + sleeper.command(), settings));
    BOOST_TEST_REQUIRE(eventually([&] { return sleeper.running() == 1; }),
                       folder.read(".err"));
  }

  value its_pod() {
    return parse_json(
               engine({"get", "pods", "--all-namespaces", "--output=json"}))
        .value()["items"]
        .at(0);
  }

  std::string failure_of(const std::string& settings,
                         const words& options = {}) {
    const auto ended = run(flow("run: 'true'", settings), options);
    BOOST_TEST(ended.status == 1);
    BOOST_TEST(sandboxes_left() == "");
    BOOST_TEST(!holds_a_lease());
    return ended.err;
  }

  endless_sleep sleeper;
};

PROVIDER_TEST_CASE(
    the_settings_reach_the_pod_and_it_has_no_token_and_logs_nothing,
    cluster_fixture, only("kubernetes")) {
  start_sleeping("context: elsewhere, cpu: 0.5, memory_mb: 64, node_selector: "
                 "{troupe.test: yes}, runtime_class: plain, deadline: 99, "
                 "resources: {ephemeral-storage: 50Mi}");
  auto pod = its_pod();
  auto& wanted = pod["spec"];
  BOOST_TEST(pod["metadata"]["namespace"] == "other");
  BOOST_TEST(to_json(wanted["containers"][0]["resources"]["requests"]) ==
             R"({"cpu":"500m","ephemeral-storage":"50Mi","memory":"64Mi"})");
  BOOST_TEST(wanted["nodeSelector"]["troupe.test"] == "yes");
  BOOST_TEST(wanted["runtimeClassName"] == "plain");
  BOOST_TEST(wanted["activeDeadlineSeconds"] == 99);
  BOOST_TEST(!has(to_json(wanted["volumes"]), "serviceAccountToken"));
  BOOST_TEST(engine({"logs", "--namespace=other", pod["metadata"]["name"]}) ==
             "");
  ::kill(process, SIGTERM);
  wait();
  BOOST_TEST(sandboxes_left() == "");
}

PROVIDER_TEST_CASE(each_way_of_not_starting_says_so_and_leaves_no_pod,
                   cluster_fixture, only("kubernetes")) {
  BOOST_TEST(has(failure_of("node_selector: {no: such}, schedule_timeout: 1"),
                 "no node can take the sandbox"));
  BOOST_TEST(has(failure_of("", {"--image=127.0.0.1:1/none"}),
                 "cannot pull the image '127.0.0.1:1/none'"));
  BOOST_TEST(has(failure_of("pull: false", {"--image=absent"}),
                 "cannot pull the image 'absent'"));
  BOOST_TEST(
      has(failure_of("context: limited"), "Kubernetes forbids the sandbox"));
  BOOST_TEST(has(failure_of("namespace: absent"), "\"absent\" not found"));
  BOOST_TEST(has(failure_of("context: absent"), "absent"));
  BOOST_TEST(has(failure_of("runtime_class: absent"),
                 "RuntimeClass \"absent\" not found"));
}

PROVIDER_TEST_CASE(an_eviction_and_a_deadline_say_so, cluster_fixture,
                   only("kubernetes")) {
  start_sleeping();
  const std::string name = its_pod()["metadata"]["name"];
  const auto eviction =
      folder.write("eviction", to_json({{"apiVersion", "policy/v1"},
                                        {"kind", "Eviction"},
                                        {"metadata", {{"name", name}}}}));
  engine({"create", "--raw",
          "/api/v1/namespaces/default/pods/" + name + "/eviction", "-f",
          eviction});
  BOOST_TEST(has(lowercase(wait().err), "evict"));
  BOOST_TEST(sandboxes_left() == "");
  start_sleeping("deadline: 6");
  BOOST_TEST(has(wait().err, "deadline"));
  BOOST_TEST(sandboxes_left() == "");
}

PROVIDER_TEST_CASE(
    with_its_watchdog_killed_too_the_pod_ends_and_gc_deletes_it_whatever_the_context,
    cluster_fixture, only("kubernetes")) {
  variables["KUBECONFIG"] =
      folder.write("kubeconfig", folder.read(variables["KUBECONFIG"]));
  start_sleeping();
  pid_t watchdog = 0;
  for (const auto& thread : std::filesystem::directory_iterator{
           "/proc/" + std::to_string(process) + "/task"})
    if (const auto children = folder.read(thread.path() / "children");
        !children.empty())
      watchdog = std::stoi(children);
  BOOST_TEST_REQUIRE(watchdog > 0);
  for (const int signal : {SIGSTOP, SIGKILL})
    for (const auto each : {process, watchdog})
      ::kill(each, signal);
  wait();
  BOOST_TEST(
      eventually([&] { return its_pod()["status"]["phase"] != "Running"; }));
  BOOST_TEST(sleeper.running() == 0U);
  engine({"config", "use-context", "elsewhere"});
  BOOST_TEST(has(troupe({"ps"}).out, "stray"));
  BOOST_TEST(has(troupe({"gc"}).out, "reclaimed troupe-"));
  BOOST_TEST(sandboxes_left() == "");
}

PROVIDER_TEST_CASE(a_kill_at_any_moment_of_provisioning_leaves_no_pod,
                   cluster_fixture, only("kubernetes")) {
  for (int delay = 200; delay <= 2200; delay += 400) {
    start(flow("run: " + sleeper.command()));
    BOOST_TEST(eventually([&] { return holds_a_lease(); }));
    std::this_thread::sleep_for(std::chrono::milliseconds{delay});
    kill_when([] { return true; });
    BOOST_TEST(eventually([&] { return !holds_a_lease(); }));
    BOOST_TEST(sandboxes_left() == "");
  }
}

BOOST_AUTO_TEST_SUITE_END()
