#include <csignal>

#include <fmt/format.h>

#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(an_agent_in_a_container)

struct container_agent_fixture : cli_fixture {
  static std::string
  its_flow(const std::string& engine, const std::string& keys = "",
           const std::string& steps = "{agent: a, action: go}") {
    return fmt::format("run_on: local\nagents: {{a: {{{}run_on: {}, sandbox: "
                       "{{image: '{}', network: false}}}}}}\nsteps: [{}]\n",
                       keys, engine, test_image, steps);
  }

  static http_reply runs(const std::string& command) {
    return calls("execute_command", {{"command", command}});
  }

  const std::string its_processes =
      "grep -lx troupe-agent /proc/[0-9]*/comm | cut -d/ -f3";
};

PROVIDER_TEST_CASE(its_turns_are_taken_in_there_with_no_network_and_no_key,
                   container_agent_fixture, container_engines) {
  model.answer_with([&, turn = 0](const value& body) mutable {
    return ++turn == 1 ? runs(its_processes +
                              " | wc -l; ls /sys/class/net; cat "
                              "/proc/[0-9]*/environ | grep -c canary; true")
                       : says(last_message(body));
  });
  BOOST_TEST(output_of(its_flow(provider == "podman" ? "podman" : "docker"),
                       {"--events", "log"}) == "1\nlo\n0\n");
  BOOST_TEST(has(folder.read("log"), "model_answered"));
  BOOST_TEST(has(folder.read("log"), "tool_finished"));
  BOOST_TEST(sandboxes_left() == "");
}

PROVIDER_TEST_CASE(it_makes_the_same_requests_as_one_on_the_host,
                   container_agent_fixture, only("docker")) {
  std::array<std::string, 2> asked;
  for (const bool inside : {false, true}) {
    model.answer_in_order(
        {calls("write_file", {{"path", "f"}, {"content", "é"}}),
         calls("nothing", {}), calls("read_file", {{"path", "f"}}), says("one"),
         says("two")});
    const auto before = model.requests().size();
    auto yaml = its_flow("docker", "",
                         "{agent: a, action: go}, {agent: a, action: again}");
    if (!inside)
      yaml.replace(yaml.find("run_on: docker"), 6, "compute");
    BOOST_TEST(output_of(yaml) == "two");
    for (auto at = before; at < model.requests().size(); ++at)
      asked.at(inside ? 1 : 0) += to_json(model.requests()[at].body) + "\n";
  }
  BOOST_TEST(asked[0] == asked[1]);
}

PROVIDER_TEST_CASE(the_loop_cannot_go_on_without_that_process,
                   container_agent_fixture, only("docker")) {
  model.answer_in_order(
      {runs("kill -9 $(" + its_processes + ")"), says("unreached")});
  const auto ended = run(its_flow("docker"));
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(has(ended.err, "the agent's process in its container has died"));
  BOOST_TEST(model.requests().size() == 1U);
}

PROVIDER_TEST_CASE(
    limits_and_cancellation_are_the_run_s_and_a_stopped_step_leaves_no_process,
    container_agent_fixture, only("docker")) {
  model.answer_in_order({runs("true")});
  BOOST_TEST(has(run(its_flow("docker", "max_iter: 2, ")).err,
                 "its limit of 2 model rounds"));
  BOOST_TEST(has(run(its_flow("docker"), {"--max-tokens-total", "1"}).err,
                 "--max-tokens-total"));
  model.answer_with([&, turn = 0](const value& body) mutable {
    return ++turn == 1 ? http_reply{400, "no"}
           : turn == 2
               ? runs("until [ $(" + its_processes +
                      " | wc -l) = 1 ]; do sleep 0.01; done; echo alone")
               : says(last_message(body));
  });
  BOOST_TEST(output_of(its_flow("docker", "",
                                "{agent: a, action: go, skip_on_failure: "
                                "true}, {agent: a, action: look}")) ==
             "alone\n");
  const endless_sleep sleeper;
  model.answer_in_order({runs(sleeper.command()), says("resumed")});
  start(its_flow("docker"));
  BOOST_TEST(eventually([&] { return sleeper.running() == 1; }));
  ::kill(process, SIGINT);
  BOOST_TEST(wait().status == 130);
  BOOST_TEST(sandboxes_left() == "");
  BOOST_TEST(troupe({"resume", "last"}).out == "resumed\n");
}

BOOST_FIXTURE_TEST_CASE(where_says_so_and_its_tools_cannot_be_elsewhere,
                        container_agent_fixture) {
  folder.write("flow.yaml", its_flow("docker"));
  BOOST_TEST(has(
      troupe({"where", "flow.yaml"}).out,
      "These take their turns in a process inside their own container: a.\n"));
  BOOST_TEST(has(troupe({"where", "flow.yaml", "--json"}).out,
                 R"("tools_run_on":"docker","thinks_on":"docker")"));
  BOOST_TEST(has(run(its_flow("docker", "compute: local, ")).err,
                 "an agent that runs on docker has its tools there too"));
}

BOOST_AUTO_TEST_SUITE_END()
