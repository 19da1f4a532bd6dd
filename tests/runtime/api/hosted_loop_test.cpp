#include "tests/runtime/api/application.hpp"

using namespace app;

BOOST_FIXTURE_TEST_CASE(a_flow_in_code_can_have_its_loops_hosted,
                        with_runtime) {
  const troupe::agent away{.name = "away", .run_on = "anthropic"};
  BOOST_TEST(has(away.where_does_it_run(), "Anthropic's own tools run"));
  const troupe::flow flow{
      .steps = {troupe::agent{.name = "a"}},
      .run_on = "anthropic",
      .tools_run_on = troupe::provider{.name = "docker", .image = "mine"}};
  BOOST_TEST(has(flow.where_does_it_run(), "Managed Agents"));
  BOOST_TEST(has(flow.where_does_it_run(), "the image mine.\n  Used by: a."));
  BOOST_TEST(has(runtime.run(flow, "go").error, "set ANTHROPIC_API_KEY"));
}
