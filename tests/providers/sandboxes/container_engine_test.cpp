#include "providers/sandboxes/launch_plan.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/scratch.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

// These cases only make plans, and ask no engine anything.
BOOST_AUTO_TEST_SUITE(a_container_s_plan)

BOOST_FIXTURE_TEST_CASE(keeps_to_the_engine_that_was_found_first, scratch) {
  write("config.json", R"({"currentContext": "far"})");
  write(
      "contexts/meta/1/meta.json",
      R"({"Name": "far", "Endpoints": {"docker": {"Host": "tcp://127.0.0.1:1"}}})");
  const environment host{{{"DOCKER_CONFIG", root.string()}}};
  const auto engine = find_engine("docker", host);
  BOOST_TEST(engine.is_remote);
  write("config.json", "{}");
  const auto plan =
      plan_container(engine, {.name = "box", .folder = root}, host, nullptr);
  BOOST_TEST(plan.engine_variables.at("DOCKER_CONTEXT") == "far");
  BOOST_TEST(has(plan.watchdog_config.start.at(2), "docker cp"));
}

BOOST_AUTO_TEST_SUITE_END()
