#include "tests/actors/agent_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_FIXTURE_TEST_SUITE(what_an_agent_is_shown, agent_fixture)

namespace {

std::string list_of_rows(std::size_t count) {
  std::string list = "[r0";
  for (std::size_t row = 1; row < count; ++row)
    list += ", r" + std::to_string(row);
  return list + "]";
}

std::string loop_over_rows(std::size_t count, const std::string& agent = "") {
  return "{agents: {a: {" + agent +
         "}}, steps: [{agent: a, action: '{{item}}', context: [], "
         "loop: {over: " +
         list_of_rows(count) + "}}]}";
}

} // namespace

BOOST_AUTO_TEST_CASE(has_no_history_if_the_agent_or_the_step_says_so) {
  output_of(R"({input: hi, agents: {a: , b: {history: false}}, steps: [
    a, {agent: a, history: false}, a, b, b, {agent: b, history: true},
    {agent: b, history: true}]})");
  std::vector<std::size_t> sizes;
  for (const auto& request : model->requests)
    sizes.push_back(request.messages.size());
  BOOST_TEST(sizes == (std::vector<std::size_t>{2, 2, 4, 2, 2, 2, 4}));
}

BOOST_AUTO_TEST_CASE(grows_in_place_from_one_item_to_the_next) {
  std::vector<const void*> earlier_work;
  model->answer = [&](const model_request& request) {
    earlier_work.push_back(request.prepared.get());
    if (!request.prepared)
      request.prepared = std::make_shared<prepared_request>();
    return says("<think>x</think>ok");
  };
  output_of(loop_over_rows(30));
  BOOST_TEST(earlier_work.at(10) != nullptr);
  BOOST_TEST(earlier_work.at(29) == earlier_work.at(10));
  const auto& last = model->requests.back().messages;
  BOOST_TEST_REQUIRE(last.size() == 60U);
  for (std::size_t row = 0; row < 29; ++row)
    BOOST_TEST(joined_text(last[2 * row + 1].content) +
                   joined_text(last[2 * row + 2].content) ==
               "r" + std::to_string(row) + "ok");
}

BOOST_AUTO_TEST_CASE(is_whole_in_each_branch_after_a_long_history) {
  output_of("{input: hi, agents: {a: }, steps: [" + times(12, "a, ") +
            "parallel: [a, a, a], a]}");
  for (std::size_t at = 12; at < 16; ++at)
    BOOST_TEST(model->requests.at(at).messages.size() == 26U);
}

BOOST_AUTO_TEST_CASE(stays_short_once_it_was_shortened_even_across_a_resume) {
  std::size_t refusals = 0;
  bool breaks_at_last = true;
  model->answer = [&](const model_request& request) {
    if (request.messages.size() > 40)
      return ++refusals, overflows();
    return breaks_at_last &&
                   joined_text(request.messages.back().content) == "r99"
               ? breaks(fault::refused)
               : says("ok");
  };
  error_of(loop_over_rows(100));
  BOOST_TEST(refusals < 10U);
  const auto size_before = model->requests.back().messages.size();
  stop_after();
  breaks_at_last = false;
  output_of(loop_over_rows(100));
  BOOST_TEST_REQUIRE(model->requests.size() == 1U);
  BOOST_TEST(model->requests[0].messages.size() == size_before);
}

BOOST_AUTO_TEST_CASE(is_one_text_for_all_branches_and_draws_one_warning) {
  const auto long_answer = times(2000, "x");
  model->answer = [&](const auto&) { return says(long_answer); };
  const auto fan_out =
      "{action: 'see {{item}}', loop: {parallel: true, over: " +
      list_of_rows(12) + "}}";
  output_of("steps: [" + fan_out + ", " + fan_out + "]");
  const auto shown = [&](std::size_t request) {
    return model->requests.at(request).messages.back().content.parts().back();
  };
  BOOST_TEST(shown(12).text == shown(23).text);
  BOOST_TEST(model->prompt(12) == "see r0\n\nContext from previous step:\n" +
                                      times(11, long_answer + "\n") +
                                      long_answer);
  BOOST_TEST_REQUIRE(warnings().size() == 1U);
  BOOST_TEST(
      has(warnings()[0], "about 72,000 tokens in all. Add 'context: []'"));
}

BOOST_AUTO_TEST_CASE(draws_a_warning_in_a_long_loop_unless_it_was_chosen) {
  output_of(loop_over_rows(5));
  output_of(loop_over_rows(60, "history: false"));
  output_of(loop_over_rows(60, "history: true"));
  BOOST_TEST(warnings().empty());
  output_of(loop_over_rows(60));
  BOOST_TEST_REQUIRE(warnings().size() == 1U);
  BOOST_TEST(has(warnings()[0], "60 items: about 18,000 tokens"));
}

BOOST_AUTO_TEST_CASE(as_a_planner_has_the_variables_that_are_known) {
  output_of(R"({variables: {town: Oslo}, input: go, workflow: {planning: true},
    steps: [{action: 'Visit {{town}}', output_variable: v},
            run: 'echo {{town}} {{v}} {{previous_output}}']})");
  BOOST_TEST(model->prompt(0) ==
             "Input: go\n\nSteps:\n- action: Visit Oslo\n"
             "- run: run echo Oslo {{v}} {{previous_output}}");
  BOOST_TEST(warnings().empty());
}

BOOST_AUTO_TEST_CASE(names_the_check_that_failed) {
  error_of("{run_on: local, steps: [{action: fix, repeat: {times: 2, "
           "until_run: fail now}}]}");
  BOOST_TEST(has(model->prompt(1), "The check `fail now` failed"));
}

BOOST_AUTO_TEST_SUITE_END()
