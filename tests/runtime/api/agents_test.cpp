#include "tests/runtime/api/application.hpp"

using namespace app;

BOOST_FIXTURE_TEST_SUITE(an_agent_in_cpp, with_runtime)

BOOST_AUTO_TEST_CASE(hands_a_task_to_its_delegate) {
  const troupe::agent lead{.name = "lead", .delegates = {{.name = "helper"}}};
  const auto result =
      runtime.run(troupe::flow{.steps = {lead}, .llm = model},
                  R"(delegate {"agent": "helper", "task": "count"})");
  BOOST_TEST(output_of(result) == "count;");
  BOOST_TEST(result.usage_by_agent.at("helper").model_calls == 1U);
}

BOOST_AUTO_TEST_CASE(can_do_without_its_history) {
  const troupe::agent forgetful{.name = "a", .history = false};
  BOOST_TEST(
      run(troupe::flow{
          .steps = {troupe::task{
                        .agent = forgetful, .action = "x", .history = true},
                    troupe::task{.agent = forgetful, .action = "y"}},
          .llm = model}) == "y;");
}

BOOST_AUTO_TEST_CASE(is_held_to_its_schema_unless_it_only_warns) {
  troupe::task graded{.action = "x", .output_json = {{"type", "object"}}};
  BOOST_TEST(
      has(runtime.run(troupe::flow{.steps = {graded}, .llm = model}).error,
          "does not fit output_json"));
  graded.output_check = troupe::output_check::warn;
  BOOST_TEST(run(troupe::flow{.steps = {graded}, .llm = model}) == "x;");
}

BOOST_AUTO_TEST_CASE(shows_its_own_model_an_image_and_takes_its_cost) {
  struct looking final : troupe::model {
    troupe::expected<troupe::model_reply>
    complete(const troupe::model_request& request) override {
      const auto& image = request.messages.back().images.at(0);
      return troupe::model_reply{.text = image.media_type + " " + image.base64,
                                 .cost = 0.25};
    }
  };
  const auto result = runtime.run(troupe::flow{
      .steps = {troupe::task{.action = "look",
                             .images = {folder.write("a", "GIF89a").string()}}},
      .llm = std::make_shared<looking>()});
  BOOST_TEST(output_of(result) == "image/gif R0lGODlh");
  BOOST_TEST(result.usage.cost.value() == 0.25);
}

BOOST_AUTO_TEST_SUITE_END()
