#include "tests/actors/agent_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

struct delegating : agent_fixture {
  static tool_call hands(const std::string& agent, const std::string& task) {
    return {task, "delegate", to_json({{"agent", agent}, {"task", task}})};
  }

  /// The lead makes these calls, and then joins their results. A helper runs
  /// its task as a command, and says the result.
  void lead_with(const std::vector<tool_call>& wanted) {
    model->answer = [wanted](const model_request& request) -> model_result {
      const auto& last = request.messages.back();
      if (last.from == speaker::user && request.agent == "lead")
        return model_reply{.calls = wanted, .usage = {7, 3}};
      if (const auto task = joined_text(last.content);
          last.from == speaker::user)
        return uses("execute_command",
                    {{"command", task.starts_with("wait") ? "hang" : task}});
      std::string results;
      for (const auto& message : request.messages)
        if (message.from == speaker::tool)
          results += "<" + joined_text(message.content) + ">";
      return says(results);
    };
  }

  static std::string team(const std::string& lead = "",
                          const std::string& helper = "",
                          const std::string& top = "") {
    return "{run_on: local, input: go, " + top +
           "agents: {lead: {delegates: [helper], " + lead +
           "}, helper: {role: Helper, " + helper + "}}, steps: [lead]}";
  }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(an_agent_with_delegates, delegating)

BOOST_AUTO_TEST_CASE(runs_them_at_once_and_apart_from_its_other_calls) {
  lead_with({hands("helper", "wait-1"),
             hands("helper", "wait-2"),
             {"r", "read_file", R"({"path": "f"})"}});
  start(team());
  BOOST_TEST(commands() == (texts{"hang", "hang"}));
  BOOST_TEST(model->requests.at(1).messages.size() == 2U);
  BOOST_TEST(!has(tools_listed(1), " delegate "));
  sandbox().answer(sandbox().open.rbegin()->first, prints("2"));
  settle();
  sandbox().answer(sandbox().open.begin()->first, prints("1"));
  settle();
  BOOST_TEST(result.value().output == "<<1>><<2>><f>");
  BOOST_TEST(result->usage_by_agent.at("helper").calls == 4U);
  BOOST_TEST(events->of<events::step_started>().at(2).first ==
             "1:lead/call-1-2:helper");
}

BOOST_AUTO_TEST_CASE(shares_its_sandbox_unless_a_delegate_names_its_own) {
  lead_with({{"c", "execute_command", R"({"command": "own"})"},
             hands("helper", "theirs")});
  output_of(team("compute: local"));
  BOOST_TEST(provider->made.size() == 1U);
  output_of(team("compute: local", "compute: local"));
  BOOST_TEST(provider->made.size() == 3U);
}

BOOST_AUTO_TEST_CASE(is_told_of_a_bad_call_and_of_a_delegate_that_failed) {
  lead_with({hands("lead", "x"), hands("helper", " "), hands("helper", "x")});
  const auto output = output_of(team("", "max_iter: 1"));
  BOOST_TEST(has(output, "<Error: 'agent' must be one of: helper>"));
  BOOST_TEST(has(output, "<Error: 'task' must be text"));
  BOOST_TEST(
      has(output, "call-1-3:helper failed: the agent reached its limit"));
  BOOST_TEST(has(warnings().at(0), "a delegate failed"));
}

BOOST_AUTO_TEST_CASE(ends_with_them_on_a_cancel_or_a_spent_budget) {
  lead_with({hands("helper", "wait")});
  start(team());
  cancel();
  BOOST_TEST(to_string(result.value().state) == "cancelled");
  BOOST_TEST(sandbox().open.empty());
  options.max_tokens_total = 15;
  lead_with({hands("helper", "x")});
  BOOST_TEST(has(error_of(team()), "the token budget is spent"));
}

BOOST_AUTO_TEST_CASE(cannot_recurse_or_spread_without_end) {
  const auto* yaml = "{input: go, agents: {a: {delegates: [a]}}, steps: [a]}";
  std::size_t width = 1;
  model->answer = [&](const model_request& request) {
    return request.messages.back().from == speaker::user
               ? calls(std::vector(width, hands("a", "again")))
               : says("done");
  };
  output_of(yaml);
  BOOST_TEST(model->requests.size() == 2U * 4U);
  BOOST_TEST(model->requests.at(3).tools.empty());
  model->requests.clear();
  width = 20;
  output_of(yaml);
  BOOST_TEST(model->requests.size() == 2U * 101U);
  BOOST_TEST(has(warnings().at(0), "limit of 100 delegated tasks"));
}

BOOST_AUTO_TEST_CASE(resumes_them_and_keeps_their_usage_wherever_it_was_cut) {
  const auto* yaml = R"({run_on: local, agents: {lead: {delegates: [helper]},
    helper: }, steps: [{agent: lead, action: go, loop: {over: [1]},
                        results: out.jsonl}]})";
  lead_with({hands("helper", "a"), hands("helper", "b")});
  BOOST_TEST(output_of(yaml) == "<<a>><<b>>");
  const auto whole = events->all;
  for (std::size_t cut = 0; cut <= whole.size(); ++cut) {
    BOOST_TEST_INFO_SCOPE("cut after event " << cut);
    events->all = whole;
    stop_after(cut);
    shuffle.emplace(cut);
    const auto output = output_of(yaml);
    BOOST_TEST((output == "<<a>><<b>>" || has(output, "was interrupted")));
    BOOST_TEST(repeats() == 0U);
    BOOST_TEST(result->usage.calls == 6U);
    BOOST_TEST(has(folder.read("out.jsonl"), R"("input_tokens":42,)"));
  }
}

BOOST_AUTO_TEST_CASE(waits_for_their_approvals_and_lets_the_others_finish) {
  const auto yaml = team("", "", "sandbox: {approval: prompt}, ");
  lead_with({hands("helper", "same"), hands("helper", "same")});
  BOOST_TEST(has(error_of(yaml), "nobody to ask"));
  events->all.clear();
  options.approves_later = true;
  for (const std::size_t open : {2, 1}) {
    start(yaml);
    BOOST_TEST_REQUIRE(result.value().waiting.size() == open);
    options.answers = {{result->waiting.front().id, true}};
    stop_after();
  }
  BOOST_TEST(output_of(yaml) == "<<same>><<same>>");
  BOOST_TEST(commands() == texts{"same"});
}

BOOST_AUTO_TEST_SUITE_END()
