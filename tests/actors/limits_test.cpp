#include "flows/overflow.hpp"
#include "flows/prompt.hpp"
#include "messages/text/text.hpp"
#include "tests/actors/actor_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_FIXTURE_TEST_SUITE(limits, actor_fixture)

BOOST_AUTO_TEST_CASE(no_request_starts_once_the_budget_is_spent) {
  options.max_tokens_total = 25; // A reply costs 10.
  BOOST_TEST(
      has(error_of("steps: [" +
                   times(9, "{action: a, skip_on_failure: true},") + "]"),
          "the token budget is spent: 30 used, and --max-tokens-total is 25"));
  BOOST_TEST(model->requests.size() == 3U);
}

BOOST_AUTO_TEST_CASE(a_wide_fan_out_cannot_all_leave_on_a_small_budget) {
  options.max_tokens_total = 25;
  error_of("steps: [parallel: [" + times(60, "action: a,") + "]]");
  BOOST_TEST(model->requests.size() == 3U);
  BOOST_TEST(events->of<events::model_answered>().size() == 3U);
}

BOOST_AUTO_TEST_CASE(a_large_budget_holds_nothing_back) {
  options.max_tokens_total = 1'000'000;
  start("steps: [parallel: [" + times(60, "action: hang,") + "]]");
  BOOST_TEST(model->requests.size() == 60U);
}

BOOST_AUTO_TEST_CASE(a_run_that_finishes_past_its_budget_keeps_its_answer) {
  options.max_tokens_total = 5;
  BOOST_TEST(output_of("steps: [action: a]") == "a");
  BOOST_TEST(has(warnings().at(0), "past its token budget: 10 used"));
}

BOOST_AUTO_TEST_CASE(a_server_that_reports_no_usage_is_still_held_to_it) {
  options.max_tokens_total = 100;
  model->answer = [](const auto&) { return model_reply{times(400, "x")}; };
  BOOST_TEST(has(error_of("steps: [action: a, action: b]"), "budget is spent"));
  BOOST_TEST(has(warnings().at(0), "counts an estimate"));
}

BOOST_AUTO_TEST_CASE(the_timeout_fails_the_run_and_releases_its_sandbox) {
  options.timeout = 90s;
  start("{run_on: local, steps: [{run: hang, skip_on_failure: true}]}");
  advance(89s);
  BOOST_TEST(!result);
  advance(1s);
  BOOST_TEST(result.value().error == "the run passed its --timeout of 90 s");
  BOOST_TEST(sandbox().releases == 1);
}

BOOST_AUTO_TEST_CASE(usage_is_told_for_each_agent) {
  output_of(
      "{agents: {a: {}, b: {}}, input: go, steps: [a, parallel: [a, b]]}");
  BOOST_TEST(result->usage_by_agent.at("a").tokens.input == 14U);
  BOOST_TEST(result->usage_by_agent.at("b").calls == 1U);
}

namespace {

model_result runs(const std::string& id, const std::string& command) {
  return calls({{id, "execute_command", to_json({{"command", command}})}});
}

} // namespace

BOOST_AUTO_TEST_CASE(overflow_shortens_old_results_and_keeps_calls_paired) {
  const auto first = times(4000, "a");
  const auto second = times(900, "b");
  model->replies = {runs("1", first), runs("2", second), overflows(),
                    says("done")};
  BOOST_TEST(
      output_of("{run_on: local, agents: {a: {max_iter: 3}}, steps: [a]}") ==
      "done");
  const auto& sent = model->requests.at(3).messages;
  BOOST_TEST(sent.size() == model->requests.at(2).messages.size());
  BOOST_TEST(sent.at(3).answers == "1");
  BOOST_TEST(joined_text(sent.at(3).content) ==
             "[left out to fit]" + rounds_notice(2));
  BOOST_TEST(joined_text(sent.at(5).content) == second + rounds_notice(1));
  BOOST_TEST(events->of<events::context_shortened>().size() == 1U);
  BOOST_TEST(sandbox().started.size() == 2U);
}

BOOST_AUTO_TEST_CASE(overflow_fails_only_when_nothing_is_left_to_shorten) {
  model->replies = {says("earlier"), runs("1", times(3000, "é"))};
  model->answer = [](const auto&) { return overflows(); };
  BOOST_TEST(has(error_of("{run_on: local, agents: {a: {}}, steps: [a, a]}"),
                 "context overflow, with nothing left to shorten: too long"));
  const auto size_of = [&](std::size_t index) {
    std::size_t size = 0;
    for (const auto& message : model->requests.at(index).messages) {
      size += joined_text(message.content).size();
      for (const auto& call : message.calls)
        size += call.arguments.size();
    }
    return size;
  };
  for (std::size_t at = 3; at < model->requests.size(); ++at)
    BOOST_TEST(size_of(at) < size_of(at - 1));
  const auto& last = model->requests.back().messages;
  BOOST_TEST(last.size() == 4U);
  BOOST_TEST(joined_text(last.back().content).size() < 512U);
  BOOST_TEST(is_utf8(joined_text(last.back().content)));
}

BOOST_AUTO_TEST_CASE(what_a_server_needs_back_is_carried_to_the_next_turn) {
  auto reply = runs("1", "fail");
  reply->provider_state = share("signed");
  model->replies = {reply};
  BOOST_TEST(!has(output_of("{run_on: local, steps: [action: go]}"), "signed"));
  const auto& sent = model->requests.at(1).messages;
  BOOST_TEST(text_of(sent.at(2).provider_state) == "signed");
  BOOST_TEST(sent.at(3).failed);
}

BOOST_AUTO_TEST_CASE(overflow_shortens_what_old_calls_wrote) {
  model->replies = {
      calls({{"1", "write_file",
              to_json({{"path", "f"}, {"content", times(5000, "x")}})}}),
      overflows(), says("done")};
  output_of("{run_on: local, steps: [action: go]}");
  const auto& arguments =
      model->requests.back().messages.at(2).calls.at(0).arguments;
  BOOST_TEST(text_field(parse_json(arguments).value(), "content").size() <
             100U);
}

BOOST_AUTO_TEST_CASE(a_reply_that_fails_is_charged_too) {
  options.max_tokens_total = 100;
  model->answer = [](const auto&) -> model_result {
    return tl::unexpected{
        model_failure{.why = {.message = "filtered"}, .usage = {90, 20}}};
  };
  BOOST_TEST(
      has(error_of("steps: [{action: a, skip_on_failure: true}, action: b]"),
          "110 used"));
  BOOST_TEST(result->usage.tokens.input == 90U);
}

BOOST_AUTO_TEST_CASE(overflow_cuts_each_part_of_a_result_by_its_share) {
  std::vector<chat_message> messages{{speaker::system, share("s")},
                                     {speaker::user, share("u")},
                                     {speaker::assistant, share("")},
                                     {speaker::tool, share(times(1200, "a"))}};
  messages.back().content.append({share(times(400, "b"))});
  const auto cut = shorten(messages);
  BOOST_TEST(joined_text(messages.back().content) ==
             times(300, "a") + "[left out to fit]" + times(300, "a") +
                 times(100, "b") + "[left out to fit]" + times(100, "b"));
  BOOST_TEST(cut.tool_results == 1U);
  BOOST_TEST(cut.bytes == 1600 - text_size(messages.back().content));
}

BOOST_AUTO_TEST_SUITE_END()
