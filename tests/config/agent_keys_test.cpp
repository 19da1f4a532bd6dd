#include "flows/placement_map.hpp"
#include "tests/config/loading.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_FIXTURE_TEST_SUITE(the_keys_of_an_agent, loading)

BOOST_AUTO_TEST_CASE(name_a_schema_that_cannot_be_checked) {
  const auto wrong =
      problems_of("steps: [{action: a, output_json: {type: x}}]");
  BOOST_TEST(has(wrong, "1:34 error: 'output_json' cannot be checked: #/type"));
  valid("steps: [{action: a, output_json: {type: x}, output_check: warn}]");
  BOOST_TEST(last.problems.size() == 1U);
}

BOOST_AUTO_TEST_CASE(warn_of_a_schema_keyword_that_checks_nothing) {
  BOOST_TEST(has(problems_of("steps: [{action: a, output_json: "
                             "{type: object, requierd: [a]}}]"),
                 "unknown keyword #/requierd"));
  BOOST_TEST(
      has(problems_of("steps: [{action: a, output_json: {score: integer}}]"),
          "accepts any JSON"));
  valid("steps: [{action: a, output_json: {type: object, x-order: 1}}]");
  BOOST_TEST(last.problems.empty());
}

BOOST_AUTO_TEST_CASE(let_its_own_max_tokens_beat_its_models) {
  const auto& whole = valid(
      "{llm: {max_tokens: 9}, agents: {a: {max_tokens: 50}}, steps: [a]}");
  BOOST_TEST(first_agent(whole).llm.max_tokens.value() == 50U);
  BOOST_TEST(last.problems.empty());
  BOOST_TEST(has(problems_of("{agents: {a: {max_tokens: 50, run_on: "
                             "anthropic}}, steps: [a]}"),
                 "warning: 'max_tokens' is ignored"));
}

BOOST_AUTO_TEST_CASE(warn_of_two_different_places) {
  BOOST_TEST(
      has(problems_of(
              "{agents: {a: {run_on: docker, backend: podman}}, steps: [a]}"),
          "warning: this agent is given two places, and runs on docker"));
  BOOST_TEST(problems_of("{agents: {a: {run_on: docker, backend: Docker}}, "
                         "steps: [a]}") == "");
}

BOOST_AUTO_TEST_CASE(take_each_spelling_of_delegates) {
  const auto offered = [&](const std::string& keys) {
    const auto map = map_placements(
        valid("{agents: {a: {" + keys + "}, b: {}, c: {}}, steps: [a]}"),
        options.catalogue);
    std::string labels;
    for (const auto& each : map.delegate_steps)
      labels += each->label;
    return labels;
  };
  BOOST_TEST(offered("delegates: [c, c]") == "c");
  BOOST_TEST(offered("handoffs: [b]") == "b");
  BOOST_TEST(offered("handoff: {to: [c, b]}") == "cb");
  BOOST_TEST(offered("allow_delegation: true") == "bc");
  BOOST_TEST(offered("allow_delegation: true, delegates: b") == "b");
  BOOST_TEST(offered("allow_delegation: false") == "");
}

BOOST_AUTO_TEST_CASE(refuse_what_delegation_and_images_cannot_do) {
  BOOST_TEST(has(problems_of("{agents: {a: {delegates: [helpr]}, helper: {}}, "
                             "steps: [a]}"),
                 "no agent is named 'helpr' | did you mean 'helper'?"));
  BOOST_TEST(has(problems_of("{agents: {a: {handoff: {to: [a], policy: x}}}, "
                             "steps: [a]}"),
                 "error: the key 'policy' of 'handoff' is not supported"));
  BOOST_TEST(
      has(problems_of("steps: [{action: a, images: ['http://a.invalid/b']}]"),
          "error: an image that is a URL is not supported"));
}

BOOST_AUTO_TEST_SUITE_END()
