#include "tests/config/loading.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_FIXTURE_TEST_SUITE(other_frameworks, loading)

BOOST_AUTO_TEST_CASE(a_team_runs_with_a_warning_unless_it_needs_more) {
  for (const auto* name : {"CrewAI", "autogen"}) {
    const auto team = [&](const char* more) {
      return fmt::format("{{framework: {}, roles: {{a: {{goal: x, {}}}}}}}",
                         name, more);
    };
    BOOST_TEST(has(problems_of(team("")), "warning: 'framework: "));
    BOOST_TEST(!!last.flow);
    BOOST_TEST(has(problems_of(team("tools: [SerperDevTool]")), "error: the"));
  }
}

BOOST_AUTO_TEST_CASE(crewai_s_own_files_are_recognised_and_the_advice_works) {
  const std::string agents = " writer: {role: W, goal: G, backstory: B}\n";
  const std::string tasks =
      " draft: {description: D, expected_output: E, agent: writer}\n";
  BOOST_TEST(has(problems_of(agents), "CrewAI's agents.yaml"));
  BOOST_TEST(last.problems.size() == 1U);
  BOOST_TEST(has(problems_of(tasks), "tasks.yaml under 'tasks:'"));
  BOOST_TEST(problems_of("agents:\n" + agents + "tasks:\n" + tasks) == "");
}

BOOST_AUTO_TEST_SUITE_END()
