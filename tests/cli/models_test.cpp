#include <random>
#include <set>

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

/// Plays a model that runs its prompt's first line as a command, and then says
/// what the command printed.
http_reply obeys(const value& body) {
  const auto text = last_message(body);
  return text_field(field(body, "messages").back(), "role") == "tool"
             ? says(std::string{trim(text)})
             : calls("execute_command",
                     {{"command", text.substr(0, text.find('\n'))}});
}

} // namespace

BOOST_FIXTURE_TEST_SUITE(with_models, cli_fixture)

BOOST_AUTO_TEST_CASE(two_thousand_agents_lose_nothing_to_a_failing_server) {
  std::mt19937 random{5};
  int faults = 0;
  model.answer_with([&](const value& body) {
    auto reply = obeys(body);
    const auto luck = random() % 16;
    faults += luck < 3 ? 1 : 0;
    if (luck == 0)
      return http_reply{429, "slow down"};
    if (luck == 1)
      return http_reply{500, "broken"};
    if (luck == 2) {
      reply.body.resize(random() % reply.body.find("finish_reason"));
      reply.next = http_reply::then::hangs_up;
    }
    return reply;
  });
  const auto output = output_of(
      flow("run: seq 2000, {action: 'echo {{item}} | tee -a ran', max_retries: "
           "12, "
           "retry_delay: 0.005, output_variable: all, "
           "loop: {lines: previous_output, parallel: true}}, "
           "{run: 'cat; echo; sort -n ran', stdin: '{{previous_output}}'}"),
      {"--quiet"});
  std::string each_once;
  for (int item = 1; item <= 2000; ++item)
    each_once += fmt::format("{}\n", item);
  BOOST_TEST((output + "\n" == each_once + each_once));
  model.answer_with(obeys);
  BOOST_TEST(faults > 500);
}

BOOST_AUTO_TEST_CASE(a_replay_needs_no_model_and_no_key_and_runs_its_tools) {
  model.answer_with(obeys);
  const auto yaml =
      flow("{action: 'echo {{item}} {{uuid}} {{now}} | tee -a f', "
           "loop: {over: [a, b, c], parallel: true}}, run: sort f");
  const auto recorded = output_of(yaml, {"--record", "tape"});
  variables.erase("OPENAI_API_KEY");
  variables.erase("OPENAI_BASE_URL");
  variables["OPENAI_API_BASE"] = model.url();
  variables["TZ"] = "XXX-13";
  const auto replayed = run(yaml, {"--replay", "tape", "--json"});
  BOOST_TEST(text_field(parse_json(replayed.out).value(), "output") ==
             recorded);
  BOOST_TEST(has(replayed.out, R"("model_calls":0)"));
  BOOST_TEST(!has(replayed.err, "warning"));
  BOOST_TEST(model.requests().size() == 6U);
}

BOOST_AUTO_TEST_CASE(
    a_changed_prompt_fails_a_replay_and_a_changed_result_warns) {
  model.answer_with(obeys);
  const auto yaml = [&](const std::string& content, const std::string& action) {
    return flow("{action: " + action + ", skip_on_failure: true}",
                "files: {f: " + content + "}");
  };
  output_of(yaml("old", "cat f"), {"--record", "tape"});
  const auto warned = run(yaml("new", "cat f"), {"--replay", "tape"});
  BOOST_TEST(warned.out == "old\n");
  BOOST_TEST(has(warned.err,
                 "warning:  1:action: the result of execute_command is not"));
  const auto failed = run(yaml("old", "cat g"), {"--replay", "tape"});
  BOOST_TEST(failed.status == 1);
  BOOST_TEST(has(failed.err, "-cat f\n+cat g"));
  BOOST_TEST(has(run(flow("run: x=1, action: a"), {"--replay", "tape"}).err,
                 "the recording has no such step"));
}

BOOST_AUTO_TEST_CASE(a_recording_that_names_no_kept_output_draws_no_warning) {
  model.answer_with(obeys);
  const auto yaml = flow("action: seq 20000");
  output_of(yaml, {"--record", "tape"});
  auto tape = folder.read("tape");
  const std::string first = R"(\n[All of it is kept)";
  BOOST_TEST_REQUIRE(has(tape, first));
  for (std::size_t at = 0; (at = tape.find(first, at)) != tape.npos;)
    tape.erase(at, tape.find(']', at) + 1 - at);
  folder.write("tape", tape);
  const auto replayed = run(yaml, {"--replay", "tape"});
  BOOST_TEST(replayed.status == 0);
  BOOST_TEST(!has(replayed.err, "warning"));
}

BOOST_AUTO_TEST_CASE(a_refusal_that_was_skipped_is_replayed_too) {
  model.answer_in_order({{400, "no"}, says("then")});
  const auto* yaml = "steps: [{action: a, skip_on_failure: true}, action: b]";
  output_of(yaml, {"--record", "tape"});
  BOOST_TEST(output_of(yaml, {"--replay", "tape"}) == "then");
}

BOOST_AUTO_TEST_CASE(
    a_bad_recording_starts_nothing_and_a_refused_run_spoils_none) {
  const auto* yaml = "steps: [action: a]";
  output_of(yaml, {"--record", "tape"});
  const auto tape = folder.read("tape");
  folder.write("newer", R"({"format":"troupe-recording","v":2})");
  folder.write("damaged", tape + "{\"path");
  for (const auto& [file, words] : {std::pair{"gone", "No such file"},
                                    {"flow.yaml", "not a recording"},
                                    {"newer", "needs a newer troupe"},
                                    {"damaged", "is damaged"}}) {
    const auto ended = run(yaml, {"--replay", file});
    BOOST_TEST(ended.status == 2);
    BOOST_TEST(has(ended.err, words));
  }
  BOOST_TEST(run(yaml, {"--record", "tape", "--replay", "tape"}).status == 2);
  BOOST_TEST(run(yaml, {"--record", "flow.yaml"}).status == 2);
  BOOST_TEST(
      run("{llm: groq/m, steps: [action: a]}", {"--record", "tape"}).status ==
      2);
  BOOST_TEST(folder.read("tape") == tape);
  BOOST_TEST(parse_json(troupe({"runs", "--json"}).out).value().size() == 1U);
}

BOOST_AUTO_TEST_CASE(no_key_reaches_a_file_even_if_a_command_prints_it) {
  model.answer_with(obeys);
  folder.write("notes", "canary-1 canary-2 written-key-3");
  const auto ended = run(
      "llm: {model: m, api_key: written-key-3}\nsteps: [{action: cat notes, "
      "tools: [execute_command]}]",
      {"--yes", "--record", "tape", "--events", "log"});
  BOOST_TEST(ended.status == 0);
  BOOST_TEST(has(folder.read("log"),
                 "${OPENAI_API_KEY} ${DEPLOY_TOKEN} ${TROUPE_KEY_1}"));
  for (const auto* key : {"canary-1", "canary-2", "written-key-3"}) {
    BOOST_TEST(!has(folder.read("tape") + folder.read("log"), key));
    BOOST_TEST(!state_holds(key));
  }
}

BOOST_AUTO_TEST_CASE(a_limit_must_be_a_sensible_number) {
  for (const auto* flag :
       {"--max-tokens-total", "--timeout", "--max-model-calls"})
    for (const auto* number : {"0", "-1", "many", "nan", "1e99"})
      BOOST_TEST(run("steps: [action: a]", {flag, number}).status == 2);
}

BOOST_AUTO_TEST_CASE(
    a_name_bound_in_config_yaml_runs_with_its_arguments_as_data) {
  folder.write(".config/troupe/config.yaml", R"(tools:
  search_web: {run: "printf 'found %s' '{{query}}'", parameters: {query: string}})");
  model.answer_in_order(
      {calls("search_web", {{"query", "'; touch hacked; '$(id)"}}),
       says("ok")});
  output_of(
      "roles: {scout: {tools: [search_web], tasks: {t: {description: go}}}}",
      {"--yes"});
  BOOST_TEST(last_message(model.requests().back().body) ==
             "found '; touch hacked; '$(id)");
  BOOST_TEST(!folder.holds("hacked"));
}

BOOST_AUTO_TEST_CASE(
    an_mcp_server_starts_when_needed_and_gets_only_its_own_variables,
    *needs_mcp_sdk()) {
  const auto python = suite_variable("TROUPE_TEST_MCP_PYTHON");
  model.answer_in_order({calls("variable", {{"name", "OPENAI_API_KEY"}}),
                         calls("variable", {{"name", "GIVEN"}}), says("done")});
  const auto output = output_of(fmt::format(R"(
mcp:
  sums: {{command: [{}, {}/tests/support/mcp_server.py, stdio], env: {{GIVEN: "${{DEPLOY_TOKEN}}"}}, tools: [add]}}
  unused: {{command: touch started}}
agents: {{a: {{tools: [sums]}}}}
steps: [{{agent: a, action: go}}, {{tool: add, args: {{a: 2, b: "{{{{input}}}}"}}}}]
)",
                                            python, TROUPE_SOURCE),
                                {"3"});
  BOOST_TEST(output == "5");
  BOOST_TEST(last_message(model.requests().at(1).body) == "unset");
  BOOST_TEST(last_message(model.requests().at(2).body) == "canary-2");
  BOOST_TEST(!folder.holds("started"));
}

BOOST_AUTO_TEST_CASE(a_replay_in_another_folder_leaves_the_recorded_one_alone) {
  folder.write("a/keep", "");
  folder.write("b/keep", "");
  model.answer_in_order(
      {calls("execute_command",
             {{"command", "touch " + (folder.root / "a/made").string()}}),
       says("ok")});
  output_of("steps: [action: go]", {"-C", "a", "--yes", "--record", "tape"});
  std::filesystem::remove(folder.root / "a/made");
  output_of("steps: [action: go]", {"-C", "b", "--yes", "--replay", "tape"});
  BOOST_TEST(folder.holds("b/made"));
  BOOST_TEST(!folder.holds("a/made"));
}

BOOST_AUTO_TEST_CASE(a_step_that_was_stopped_and_skipped_is_replayed_too) {
  model.answer_in_order({{.next = http_reply::then::goes_silent}});
  const auto yaml =
      "agents: {a: {max_execution_time: 0.5}}\n" +
      flow("{agent: a, action: go, skip_on_failure: true}, run: echo on");
  output_of(yaml, {"--record", "tape"});
  BOOST_TEST(output_of(yaml, {"--replay", "tape"}) == "on");
}

BOOST_AUTO_TEST_CASE(no_key_is_printed_in_an_error) {
  const auto ended =
      run(flow("{run: 'echo $K >&2; exit 3', max_retries: 1, retry_delay: 0}",
               "env: {K: '${OPENAI_API_KEY}'}"),
          {"--json"});
  BOOST_TEST(has(ended.err, "exit 3: ${OPENAI_API_KEY}"));
  BOOST_TEST(!has(ended.out + ended.err, "canary-1"));
}

BOOST_AUTO_TEST_SUITE_END()
