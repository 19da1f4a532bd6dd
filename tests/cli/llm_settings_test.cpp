#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_FIXTURE_TEST_SUITE(the_settings_of_llm, cli_fixture)

BOOST_AUTO_TEST_CASE(headers_are_sent_kept_secret_and_sent_again_on_resume) {
  variables["TEAM"] = "team-canary-7";
  model.answer_in_order(
      {{400, "no team-canary-7 or written-canary-8"}, says("ok")});
  const auto failed = run("llm: {model: m, headers: {X-Team: '${TEAM}', X-Org: "
                          "written-canary-8}}\nsteps: [action: go]",
                          {"--events", "events"});
  BOOST_TEST(failed.status == 1);
  for (const auto* secret : {"team-canary-7", "written-canary-8"}) {
    BOOST_TEST(!state_holds(secret));
    BOOST_TEST(!has(failed.err + folder.read("events"), secret));
  }
  BOOST_TEST(troupe({"resume", "last"}).out == "ok\n");
  for (const auto& each : model.requests()) {
    BOOST_TEST(has(each.head, "X-Team: team-canary-7\r\n"));
    BOOST_TEST(has(each.head, "X-Org: written-canary-8"));
  }
}

BOOST_AUTO_TEST_CASE(a_wrong_header_or_price_stops_the_run_before_it_starts) {
  for (const auto& [setting, why] :
       {std::pair{"headers: {'a b': c}", "cannot be the name of a header"},
        {"headers: {a: \"b\\nc: d\"}", "line break"},
        {"headers: {a: '${UNSET}'}", "UNSET"},
        {"price: {input: 1}", "needs both 'input' and 'output'"},
        {"price: {input: -1, output: 1}", "a number from 0"},
        {"price: {input: 1, output: 1, cahced: 1}", "cahced"},
        {"price: 3", "'price'"}}) {
    const auto ended =
        run(std::string{"steps: [action: go]\nllm: {"} + setting + "}");
    BOOST_TEST(ended.status == 2, setting);
    BOOST_TEST(has(ended.err, why));
  }
  BOOST_TEST(model.requests().empty());
}

BOOST_AUTO_TEST_CASE(a_cost_budget_needs_the_price_of_the_model_that_runs) {
  const std::string yaml = "llm: {model: m, price: {input: 1, output: 1}}\n"
                           "steps: [action: go]";
  const auto ended = run(yaml, {"--max-cost", "1", "--model", "other"});
  BOOST_TEST(ended.status == 2);
  BOOST_TEST(has(ended.err, "needs the price of the model 'other'"));
  BOOST_TEST(model.requests().empty());
}

BOOST_AUTO_TEST_CASE(a_resumed_run_counts_what_it_had_spent) {
  model.answer_in_order({{.body = R"({"choices":[{"message":{"content":"a"}}],)"
                                  R"("usage":{"prompt_tokens":1000000}})"}});
  const std::string yaml = "llm: {model: m, price: {input: 1, output: 1}}\n"
                           "steps: [action: a, action: b, action: c]";
  BOOST_TEST(run(yaml, {"--max-cost", "1"}).status == 1);
  BOOST_TEST(has(troupe({"resume", "last", "--max-cost", "2"}).err, "$2 used"));
  BOOST_TEST(model.requests().size() == 2U);
}

BOOST_AUTO_TEST_SUITE_END()
