#include "tests/actors/actor_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_FIXTURE_TEST_SUITE(an_agent, actor_fixture)

namespace {

tool_call reads(const std::string& path) {
  return {path, "read_file", R"({"path":")" + path + "\"}"};
}

tool_call runs(const std::string& command) {
  return {command, "execute_command", R"({"command":")" + command + "\"}"};
}

constexpr const char* in_a_sandbox = "{run_on: local, steps: [action: go]}";
constexpr const char* on_the_host =
    "{agents: {a: {tools: [shell_tool, read_file]}}, steps: [a]}";

} // namespace

BOOST_AUTO_TEST_CASE(it_is_sent_its_persona_then_the_action_with_its_context) {
  output_of(
      R"({variables: {who: Bo}, agents: {w: {role: Poet, goal: 'Please {{who}}',
    backstory: Old., instructions: Rhyme.}},
    steps: [action: first, {agent: w, action: second, expected_output: A verse}]})");
  BOOST_TEST(model->system(1) ==
             "Old.\nRhyme.\nYour Role: Poet\nYour Goal: Please Bo");
  BOOST_TEST(model->prompt(1) == "second\n\nContext from previous "
                                 "step:\nfirst\n\nExpected output: A verse");
}

BOOST_AUTO_TEST_CASE(context_chooses_what_it_is_shown) {
  output_of(R"(steps: [{name: one, action: a}, action: b,
    {action: c, context: [one]}, {action: d, context: []}, action: '<{{previous_output}}>'])");
  BOOST_TEST(model->prompt(2) == "c\n\nContext from previous step:\na");
  BOOST_TEST(model->prompt(3) == "d");
  BOOST_TEST(model->prompt(4) == "<d>");
}

BOOST_AUTO_TEST_CASE(it_remembers_only_its_own_turns_and_no_branch_s) {
  output_of(R"({input: hi, agents: {a: , b: },
    steps: [a, b, parallel: [a, a], a, action: x, action: y]})");
  std::vector<std::size_t> sizes;
  for (const auto& request : model->requests)
    sizes.push_back(request.messages.size());
  BOOST_TEST(sizes == (std::vector<std::size_t>{2, 2, 4, 4, 4, 2, 2}));
}

BOOST_AUTO_TEST_CASE(what_a_model_says_is_never_expanded) {
  model->replies = {says("use {{token}} and {{nope}}")};
  output_of("{variables: {token: canary}, steps: [action: a, action: "
            "'{{previous_output}}']}");
  BOOST_TEST(model->prompt(1) == "use {{token}} and {{nope}}");
  BOOST_TEST(warnings().empty());
}

BOOST_AUTO_TEST_CASE(an_unknown_name_warns_once_however_often_it_is_met) {
  BOOST_TEST(output_of("steps: [{action: '{{nope}}', loop: {over: [1, 2]}}]") ==
             "{{nope}}\n{{nope}}");
  BOOST_TEST(warnings().size() == 1U);
}

BOOST_AUTO_TEST_CASE(calls_run_in_order_and_only_reads_overlap) {
  model->replies = {
      calls({reads("r1"), reads("r2"), runs("hang"), reads("r3")})};
  start(in_a_sandbox);
  BOOST_TEST(sandbox().started == (texts{"r1", "r2", "hang"}));
  BOOST_TEST(sandbox().most_open == 2U);
  sandbox().finish("hang");
  settle();
  texts answered;
  for (const auto& message : model->requests.at(1).messages)
    if (message.from == speaker::tool)
      answered.push_back(message.answers + "=" + joined_text(message.content));
  BOOST_TEST(answered == (texts{"r1=r1", "r2=r2", "hang=hang", "r3=r3"}));
}

BOOST_AUTO_TEST_CASE(a_bad_call_is_a_result_for_the_model_and_runs_nothing) {
  for (const auto& bad :
       {tool_call{"1", "rm_rf", "{}"},
        tool_call{"1", "execute_command", R"({"command":"rm -r bui)"},
        tool_call{"1", "execute_command", "{}"},
        tool_call{"1", "read_file", R"({"path":"f","offset":-1})"}}) {
    model->replies = {calls({bad})};
    BOOST_TEST(output_of(in_a_sandbox).starts_with("Error"));
  }
  BOOST_TEST(provider->made.empty());
}

BOOST_AUTO_TEST_CASE(calling_tools_for_ever_ends_at_max_iter) {
  model->answer = [](const auto&) { return calls({runs("again")}); };
  BOOST_TEST(has(error_of(in_a_sandbox), "limit of 20 model rounds"));
  BOOST_TEST(model->requests.size() == 20U);
}

BOOST_AUTO_TEST_CASE(required_binds_only_the_first_request) {
  model->replies = {calls({runs("x")})};
  output_of(
      "{run_on: local, agents: {a: {tool_choice: required}}, steps: [a]}");
  BOOST_TEST((model->requests.at(0).choice == tool_choice::required));
  BOOST_TEST((model->requests.at(1).choice == tool_choice::automatic));
}

BOOST_AUTO_TEST_CASE(a_reply_cut_by_a_limit_that_nobody_set_is_a_failure) {
  model->replies = {model_reply{.text = "par", .hit_token_limit = true}};
  BOOST_TEST(has(error_of(in_a_sandbox), "cut short"));
}

BOOST_AUTO_TEST_CASE(output_json_is_stored_as_a_value) {
  model->replies = {
      says("Here:\n```json\n{\"items\": [{\"n\": 1}, {\"n\": 2}]}\n```")};
  BOOST_TEST(
      output_of(
          R"(steps: [{action: a, output_json: {type: object}, output_variable: all},
    {action: '{{item.n}}', loop: {over: all, parallel: true}}])") == "1\n2");
  BOOST_TEST(to_json(*model->requests[0].output_schema) ==
             R"({"type":"object"})");
  BOOST_TEST(model->prompt(1) == "1");
}

BOOST_AUTO_TEST_CASE(without_run_on_it_has_only_the_tools_that_it_lists) {
  model->replies = {
      calls({{"1", "write_file", R"({"path":"f","content":""})"}})};
  BOOST_TEST(output_of(on_the_host) ==
             "Error: you have no tool named 'write_file'");
  BOOST_TEST(model->requests[0].tools.size() == 2U);
}

BOOST_AUTO_TEST_CASE(
    on_the_host_a_command_waits_for_a_yes_and_a_read_does_not) {
  options.approvals = person;
  model->replies = {calls({reads("f"), runs("one"), runs("two")})};
  start(on_the_host);
  BOOST_TEST(sandbox().started == texts{"f"});
  BOOST_TEST(person->subjects == texts{"execute_command\ncommand: one"});
  person->reply(decision::yes);
  settle();
  person->reply(decision::no);
  settle();
  BOOST_TEST(sandbox().started == (texts{"f", "one"}));
  BOOST_TEST(result.value().output ==
             "Error: the user did not allow this call");
}

BOOST_AUTO_TEST_CASE(with_nobody_to_ask_the_step_fails) {
  model->replies = {calls({runs("x")})};
  BOOST_TEST(has(error_of(on_the_host), "--yes"));
  BOOST_TEST(provider->made.empty());
}

BOOST_AUTO_TEST_SUITE_END()
