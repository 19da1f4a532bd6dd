#include <regex>

#include "messages/text/text.hpp"
#include "tests/cli/cli_fixture.hpp"
#include "tests/cli/pseudo_terminal.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(the_command_line)

BOOST_FIXTURE_TEST_CASE(the_demo_needs_no_key_and_no_docker, cli_fixture) {
  variables.erase("OPENAI_API_KEY");
  const auto ended = troupe({TROUPE_SOURCE "/examples/fan-out.yaml"});
  BOOST_TEST(ended.out.starts_with("97: 97\n360: 2 2 2 3 3 5\n"), ended.err);
  BOOST_TEST(nonblank_lines(ended.out).size() == 8U);
  BOOST_TEST(has(ended.err, "scripted"));
  BOOST_TEST(model.requests().empty());
}

BOOST_FIXTURE_TEST_CASE(the_wide_example_counts_primes, cli_fixture) {
  BOOST_TEST(
      troupe({TROUPE_SOURCE "/examples/wide.yaml", "--var", "count=100"}).out ==
      "25 primes\n");
}

BOOST_FIXTURE_TEST_CASE(a_script_gives_its_answers_in_turn_and_repeats_the_last,
                        cli_fixture) {
  folder.write("lines.yaml", "a: [one, say: 'two {{prompt}}']");
  BOOST_TEST(output_of("{agents: {a: }, steps: [{agent: a, action: '{{item}}', "
                       "context: [], loop: {over: [x, y, z]}}]}",
                       {"--model", "script:lines.yaml"}) ==
             "one\ntwo y\ntwo z");
}

BOOST_FIXTURE_TEST_CASE(progress_is_one_line_for_each_step_and_quiet_has_none,
                        cli_fixture) {
  const auto* two =
      "steps: [{name: \"fir\\e[2Jst\", action: a}, {action: b, when: 'false'}]";
  const auto printed = run(two).err;
  BOOST_TEST(
      std::regex_replace(printed, std::regex{R"([\d.]+ s\b)"}, "T") ==
      "ok        1:fir\\x1b[2Jst (T, gpt-6-luna)\nskipped   2:action (T, "
      "gpt-6-luna)\nsucceeded in T\ntokens    the run: 7 in, 3 out, 1 model "
      "call\n"
      "next      troupe report " +
          last_run().filename().string() + "\n");
  BOOST_TEST(run(two, {"--quiet"}).err == "");
}

BOOST_FIXTURE_TEST_CASE(input_and_variables_come_from_flags_or_standard_input,
                        cli_fixture) {
  const auto* echo = "{input: file, variables: {a: file}, steps: [run: 'echo "
                     "{{input}} {{a}} {{b}}']}";
  BOOST_TEST(output_of(echo, {"--var", "a=[1,2]", "--var",
                              "b={{a}}=", "given"}) == "given [1,2] {{a}}=");
  folder.write(".in", "piped\n");
  BOOST_TEST(output_of(echo, {"-", "--var", "b="}) == "piped file ");
}

BOOST_FIXTURE_TEST_CASE(json_is_one_object_whatever_happens, cli_fixture) {
  auto result = parse_json(output_of("steps: [action: a]",
                                     {"--json", "--model", "openai/org/m"}))
                    .value();
  BOOST_TEST(!text_field(result, "run").empty());
  result.erase("run");
  BOOST_TEST(
      to_json(result) ==
      R"({"status":"succeeded","output":"ok","error":null,"usage":)"
      R"({"input_tokens":7,"output_tokens":3,"total_tokens":10,"cached_tokens":0,)"
      R"("cost":null,"model_calls":1,"agents":{"assistant":{"input_tokens":7,"output_tokens":3,)"
      R"("total_tokens":10,"cached_tokens":0,"cost":null,"model_calls":1}}},)"
      R"("items":{"succeeded":0,"failed":0,"skipped":0},"reused":0})");
  BOOST_TEST(text_field(model.requests().at(0).body, "model") == "org/m");
  for (const auto* bad : {"steps: [run: exit 1]", "steps: ["})
    BOOST_TEST(has(run(bad, {"--json"}).out,
                   R"("status":"failed","output":null,"error":")"));
}

BOOST_FIXTURE_TEST_CASE(events_tell_the_whole_run_in_order, cli_fixture) {
  model.answer_in_order({calls("list_files", value::object()), says("done")});
  output_of(flow("action: go"), {"--events", "log"});
  std::string types;
  const auto log = folder.read("log");
  for (const auto line : nonblank_lines(log)) {
    const auto happened = parse_json(line).value();
    BOOST_TEST(to_json(field(happened, "v")) == "1");
    types.append(text_field(happened, "type")).append(" ");
  }
  BOOST_TEST(types == "run_started step_started model_answered tool_started "
                      "sandbox_changed sandbox_changed "
                      "tool_finished model_answered step_finished "
                      "sandbox_changed run_finished ");
}

BOOST_FIXTURE_TEST_CASE(events_that_cannot_be_written_are_a_failure,
                        cli_fixture) {
  BOOST_TEST(run("steps: [action: a]", {"--events", "/dev/full"}).status == 1);
  BOOST_TEST(run("steps: [action: a]", {"--events", "flow.yaml"}).status == 2);
}

BOOST_FIXTURE_TEST_CASE(a_diagnostic_shows_the_line_and_starts_nothing,
                        cli_fixture) {
  const auto ended = run("agents:\n  reviewer: {}\nsteps:\n  - action: first\n "
                         " - agent: reveiwer\n");
  BOOST_TEST(ended.status == 2);
  BOOST_TEST(ended.err ==
             "flow.yaml:5:12: error: no agent is named 'reveiwer'\n"
             "   5 |   - agent: reveiwer\n"
             "     |            ^~~~~~~~\n"
             "hint: did you mean 'reviewer'?\n");
  BOOST_TEST(model.requests().empty());
}

BOOST_FIXTURE_TEST_CASE(bad_usage_exits_with_2, cli_fixture) {
  folder.write("f.yaml", "steps: [action: a]");
  folder.write("env.yaml",
               "{sandbox: {env: {A: '${UNSET}'}}, steps: [action: a]}");
  for (const auto& arguments :
       {words{}, words{"gone.yaml"}, words{"env.yaml"},
        words{"f.yaml", "--nope"}, words{"f.yaml", "--var", "x"},
        words{"f.yaml", "--run-on", "moon"}, words{"f.yaml", "--run-on", " "},
        words{"validate", "f.yaml", "gone.yaml"}})
    BOOST_TEST(troupe(arguments).status == 2);
  BOOST_TEST(model.requests().empty());
}

BOOST_FIXTURE_TEST_CASE(validate_and_where_need_no_key_and_start_nothing,
                        cli_fixture) {
  variables.erase("OPENAI_API_KEY");
  folder.write("f.yaml", "{run_on: docker, steps: [action: a, run: b]}");
  BOOST_TEST(troupe({"validate", "f.yaml"}).out == "f.yaml: ok\n");
  BOOST_TEST(
      troupe({"where", "f.yaml", "--json"})
          .out.starts_with(R"({"thinks_on":"host","tools_run_on":"docker")"));
  BOOST_TEST(!std::filesystem::exists(variables["TROUPE_HOME"]));
  BOOST_TEST(model.requests().empty());
}

BOOST_FIXTURE_TEST_CASE(
    a_person_at_the_terminal_is_shown_each_command_and_decides, cli_fixture) {
  const auto touching = [](const char* name) {
    return calls("execute_command",
                 {{"command", std::string{"touch "} + name + " #\x1b[2K"}});
  };
  model.answer_in_order({touching("a"), touching("b"), touching("c"),
                         touching("d"), says("done")});
  pseudo_terminal screen;
  terminal = screen.name;
  start("{agents: {x: {tools: [shell_tool]}}, steps: [x]}");
  for (const auto* answer : {"y\n", "\n", "a\n"}) {
    BOOST_TEST(screen.shows(" #\\x1b[2K"));
    screen.type(answer);
  }
  BOOST_TEST(wait().status == 0);
  BOOST_TEST((folder.holds("a") && !folder.holds("b") && folder.holds("c") &&
              folder.holds("d")));
}

BOOST_FIXTURE_TEST_CASE(
    ctrl_c_ends_a_run_that_waits_for_an_answer_and_yes_never_waits,
    cli_fixture) {
  const auto* gated = "steps: [approve: 'Ship it?', run: echo shipped]";
  BOOST_TEST(output_of(gated, {"--yes"}) == "shipped");
  pseudo_terminal screen;
  terminal = screen.name;
  start(gated);
  BOOST_TEST(screen.shows("Ship it?"));
  screen.type("\x03");
  BOOST_TEST(wait().status == 130);
}

BOOST_AUTO_TEST_SUITE_END()
