// Checks that an agent whose loop runs elsewhere is corrected, and delegates,
// as one on the host does.

#include <fmt/format.h>

#include "tests/cli/cli_fixture.hpp"
#include "tests/cli/fake_service.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

struct hosted_agents_fixture : cli_fixture {
  hosted_agents_fixture() { variables.merge(std::map{service.variables}); }

  fake_service service{"anthropic"};
};

} // namespace

BOOST_AUTO_TEST_SUITE(an_agent_that_thinks_elsewhere)

BOOST_FIXTURE_TEST_CASE(is_corrected_in_its_hosted_session,
                        hosted_agents_fixture) {
  start("{run_on: anthropic, steps: [{action: grade, max_retries: 1, "
        "output_json: {type: object}}]}");
  const auto ended = wait();
  BOOST_TEST(ended.status == 1);
  // The fake answers with the message that it was sent.
  BOOST_TEST(has(ended.err, "It was 'Your reply does not fit"));
  BOOST_TEST(service.calls_of("create").size() == 1U);
}

BOOST_FIXTURE_TEST_CASE(delegates_from_a_hosted_session_and_is_reused,
                        hosted_agents_fixture) {
  const auto* flow = R"(
run_on: anthropic
tools_run_on: local
agents: {a: {delegates: [b]}, b: {}}
steps: [{agent: a, action: 'call delegate {"agent": "b", "task": "count"}'}]
)";
  BOOST_TEST(output_of(flow) == "count");
  BOOST_TEST(service.calls_of("create").size() == 2U);
  BOOST_TEST(output_of(flow, {"--reuse", "last"}) == "count");
  BOOST_TEST(service.calls_of("create").size() == 2U);
}

PROVIDER_TEST_CASE(is_corrected_shown_images_and_delegates_in_a_container,
                   cli_fixture, only("docker")) {
  model.answer_in_order(
      {says("<think>hm</think>"),
       calls("delegate", {{"agent", "b"}, {"task", "draw"}}),
       calls("write_file", {{"path", "b.gif"}, {"content", "GIF87a"}}),
       says("drawn"), calls("view_image", {{"path", "b.gif"}}), says("seen"),
       says("seen again")});
  folder.write("a.gif", "GIF89a");
  BOOST_TEST(output_of(fmt::format(
                 "agents: {{a: {{run_on: docker, delegates: [b], sandbox: "
                 "{{image: '{}'}}}}, b: {{}}}}\n"
                 "steps: [{{agent: a, action: go, images: a.gif}}, "
                 "{{agent: a, action: again, history: false, images: b.gif}}]",
                 test_image)) == "seen again");
  const auto requests = model.requests();
  const auto with_both = to_json(requests.at(5).body);
  BOOST_TEST(has(with_both, "data:image/gif;base64,R0lGODlh"));
  BOOST_TEST(has(with_both, "data:image/gif;base64,R0lGODdh"));
  BOOST_TEST(has(to_json(requests.at(6).body), "base64,R0lGODdh"));
}

BOOST_AUTO_TEST_SUITE_END()
