#include "flows/placement_map.hpp"
#include "flows/placement_report.hpp"
#include "tests/config/loading.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_FIXTURE_TEST_SUITE(the_loader, loading)

BOOST_AUTO_TEST_CASE(
    a_bad_provider_is_named_with_its_place_and_the_valid_names) {
  BOOST_TEST(problems_of("name: x\nrun_on: dokcer\nsteps: [run: x]") ==
             "2:9 error: no provider is named 'dokcer' | did you mean "
             "'docker'? the choices are local, "
             "subprocess, inplace, sandlock, docker, podman, container, ssh, "
             "kubernetes, remote, e2b, novita, daytona, flyio, agentcore, "
             "modal, tenki, anthropic\n");
  for (const auto* bad :
       {"7", "[docker]", "{a: b}", "true", "false", "''", "none"})
    BOOST_TEST(has(problems_of(fmt::format("run_on: {}\nsteps: [run: x]", bad)),
                   "sandlock, docker"));
}

BOOST_AUTO_TEST_CASE(a_slip_in_a_placement_key_is_an_error_wherever_it_stands) {
  for (const auto* line :
       {"runon: local", "run-on: local", "runs_on: local", "sandbx: {}",
        "workflow: {run_on: local}", "config: {compute: docker}",
        "agents: {a: {comptue: docker}}", "agents: {a: {run_on: dokcer}}",
        "sandbox: {netwrk: false}"})
    BOOST_TEST(!load(fmt::format("{}\nsteps: [run: x]", line)).flow, line);
  BOOST_TEST(!load("steps: [{run: x, run_on: docker}]").flow);
}

BOOST_AUTO_TEST_CASE(placement_ignores_case_and_space_and_tools_run_on_wins) {
  BOOST_TEST(valid("{RUN_ON: local, Tools_Run_On: ' Docker ', steps: [run: x]}")
                 .run_on.provider.name == "docker");
}

BOOST_AUTO_TEST_CASE(a_setting_that_the_provider_cannot_honour_is_an_error) {
  BOOST_TEST(
      has(problems_of("run_on: local\nsandbox: {cpu: 1}\nsteps: [run: x]"),
          "2:11 error: local cannot honour 'cpu'"));
  options.image = "any";
  BOOST_TEST(has(problems_of("{run_on: local, steps: [run: x]}"), "--image"));
}

BOOST_AUTO_TEST_CASE(one_pass_reports_every_problem) {
  BOOST_TEST(problems_of(R"(agents:
  reviewer: {max_iter: many, rol: x}
steps:
  - agent: reveiwer
  - {action: a, context: [later]}
  - {name: later, run: x, parallel: []}
  - {tool: read_file, args: {pth: f}}
  - {}
)") == R"(2:24 error: 'max_iter' must be a whole number, 1 or more
2:30 warning: unknown key 'rol' is ignored | did you mean 'role'?
4:12 error: no agent is named 'reveiwer' | did you mean 'reviewer'?
5:27 error: no earlier step is named 'later' | the choices are reveiwer
6:19 error: 'run' cannot stand beside 'parallel' | make them two steps, or nest one in the other
7:12 error: read_file has no argument 'pth' | did you mean 'path'? the choices are path, offset, limit, numbered
7:12 error: read_file needs 'path' under 'args'
8:5 error: this step does not say what to do | give it an agent, action, run, tool, parallel, loop, route, repeat, if, include or approve
)");
}

BOOST_AUTO_TEST_CASE(broken_yaml_names_its_cause) {
  BOOST_TEST(has(problems_of("steps:\n\t- run: x\n"),
                 "2:1 error: this line is indented with a tab"));
  BOOST_TEST(has(problems_of("steps:\n  - run: \"x\n"), "never closed"));
  BOOST_TEST(
      has(problems_of("steps:\n  - action: {{input}}\n"), "put quotes round"));
  BOOST_TEST(has(problems_of("input: a\ninput: b\nsteps: [run: x]"),
                 "2:1 error: 'input' is given twice"));
  BOOST_TEST(has(problems_of("input: a\nINPUT: b\nsteps: [run: x]"),
                 "2:1 error: 'input' is given twice"));
  BOOST_TEST(has(problems_of("steps: [run: x]\n---\nsteps: [run: y]"),
                 "second YAML document"));
  for (const auto* text : {"", ",", "just text", "steps: []", "stpes: [run: x]",
                           "{agents: {a: {goal: g}}, step: [a]}", "a: &a [*a]"})
    BOOST_TEST(!load(text).flow, text);
}

BOOST_AUTO_TEST_CASE(merge_keys_and_carriage_returns_change_nothing) {
  const auto& whole =
      valid("\xEF\xBB\xBF"
            "agents:\r\n  a: &a {role: R, goal: G}\r\n  b:\r\n    <<: *a\r\n"
            "    goal: |\r\n      own\r\nsteps: [b]\r\n");
  BOOST_TEST(first_agent(whole).role.written() == "R");
  BOOST_TEST(first_agent(whole).goal.written() == "own\n");
}

BOOST_AUTO_TEST_CASE(
    only_true_and_false_are_booleans_and_numbers_keep_their_spelling) {
  BOOST_TEST(to_json(*valid("{variables: {v: [yes, off, True, '1', 2, 1.5, "
                            "1.10, 007, ~]}, steps: [run: x]}")
                          .variables.at(0)
                          .second) ==
             R"(["yes","off",true,"1",2,1.5,"1.10","007",null])");
}

BOOST_AUTO_TEST_CASE(a_file_that_would_grow_without_end_is_refused) {
  std::string aliases = "variables:\n  v0: &v0 x\n";
  std::string doubling = "variables:\n  v0: " + times(100000, "x") + "\n";
  for (int level = 1; level < 12; ++level) {
    aliases += fmt::format("  v{0}: &v{0} [{1}]\n", level,
                           times(9, fmt::format("*v{},", level - 1)));
    doubling += fmt::format("  v{}: '{}'\n", level,
                            times(60, fmt::format("{{{{v{}}}}}", level - 1)));
  }
  BOOST_TEST(has(problems_of(aliases), "aliases expand"));
  BOOST_TEST(has(problems_of(doubling + "steps: [run: x]"), "256 MiB"));
  BOOST_TEST(
      has(problems_of("a: " + times(401, "[") + times(401, "]")), "nested"));
  BOOST_TEST(has(problems_of(times(200000, "[")), "nested"));
}

BOOST_AUTO_TEST_CASE(what_is_foreign_stops_the_load_or_is_dropped_aloud) {
  const auto* text = R"({memory: true, knowledge: [], framework: langgraph,
    agents: {a: {tools: [search_web, '', shell_tool], llm: bedrock/x}},
    steps: [{agent: a, guardrail: check_it}, python: x]})";
  BOOST_TEST(load(text).problems.size() == 6U);
  for (const auto& problem : last.problems)
    BOOST_TEST(has(problem.hint, "--skip-unsupported"));
  options.skip_unsupported = true;
  const auto& who = first_agent(valid(text));
  BOOST_TEST(last.problems.size() == 6U);
  BOOST_TEST(who.tools.at(0).name == "execute_command");
  BOOST_TEST(who.llm.name == "gpt-6-luna");
  BOOST_TEST(!load("{type: job, steps: [run: x]}").flow);
  BOOST_TEST(!load("{agents: {a: {agent: ImageAgent}}, steps: [a]}").flow);
}

BOOST_AUTO_TEST_CASE(a_missing_include_or_a_cycle_is_an_error) {
  BOOST_TEST(has(problems_of("steps: [include: gone]"), "cannot find 'gone'"));
  folder.write("back.yaml", "steps: [include: flow.yaml]");
  BOOST_TEST(has(problems_of("steps: [include: back]"), "cycle"));
}

BOOST_AUTO_TEST_CASE(
    an_included_file_that_asks_for_a_sandbox_never_lands_on_the_host) {
  folder.write("boxed.yaml", "{run_on: docker, steps: [run: x]}");
  const auto map =
      map_placements(valid("steps: [include: boxed]"), options.catalogue);
  BOOST_TEST(map.placements.at(map.access.at(map.steps.back()).placement_index)
                 .provider() == "docker");
}

BOOST_AUTO_TEST_CASE(flags_beat_the_file_which_beats_the_defaults) {
  folder.write(
      "troupe/config.yaml",
      "{llm: usual, run_on: docker, sandbox: {image: usual, timeout: 5}}");
  diagnostics problems;
  config::frozen_files files;
  options.fallback =
      config::load_defaults(config::find_defaults(environment{
                                {{"XDG_CONFIG_HOME", folder.root.string()}}}),
                            options.catalogue, files, problems);
  const auto seen = [&](const char* text) {
    const auto& whole = valid(text);
    return fmt::format("{} {} {} {}", first_agent(whole).llm.name,
                       whole.run_on.provider.name,
                       whole.run_on.settings.image.value_or("-"),
                       whole.run_on.settings.timeout.count());
  };
  BOOST_TEST(seen("steps: [action: a]") == "usual docker usual 5000");
  const auto* own = "{llm: own, run_on: local, steps: [action: a]}";
  BOOST_TEST(seen(own) == "own local - 5000");
  options.model = options.image = "flag";
  options.run_on = "docker";
  BOOST_TEST(seen(own) == "flag docker flag 5000");
}

BOOST_AUTO_TEST_CASE(where_tells_of_each_place_and_of_the_host) {
  const auto [prose, facts] = where_does_it_run(
      valid(R"({run_on: local, sandbox: {env: {T: '${TOKEN}'}},
    agents: {a: , b: {compute: docker}, c: {compute: none}},
    steps: [a, b, {agent: c, output_file: out.md}]})"),
      options.catalogue);
  for (const auto* part :
       {"not a security boundary", "python:3.12-slim",
        "Without workspace tools: c", "your variable TOKEN", "writes out.md"})
    BOOST_TEST(has(prose, part));
  BOOST_TEST(text_field(facts, "tools_run_on") == "local");
  BOOST_TEST(text_field(facts["agents"][1], "tools_run_on") == "docker");
  BOOST_TEST(
      text_field(
          where_does_it_run(valid("steps: [run: x]"), options.catalogue).facts,
          "tools_run_on") == "host");
}

BOOST_AUTO_TEST_CASE(what_would_quietly_mean_something_else_is_reported) {
  for (const auto* test :
       {"{{a}} or {{b}}", "{{a}} = 6", "{{a > 6}}", "{{a}} > 1 and {{b}}"})
    BOOST_TEST(
        has(problems_of(fmt::format("steps: [{{run: x, when: '{}'}}]", test)),
            "warning"));
  BOOST_TEST(problems_of("steps: [{run: x, when: '{{a}} contains terms and "
                         "conditions in force'}]") == "");
  BOOST_TEST(has(problems_of("steps: [{loop: {over: [1]}, steps: [{name: in, "
                             "run: x}]}, {action: a, context: [in]}]"),
                 "no earlier step"));
  BOOST_TEST(
      first_agent(
          valid("{agents: {a: {llm: {temperature: 0}, model: m}}, steps: [a]}"))
          .llm.name == "m");
}

BOOST_AUTO_TEST_CASE(each_provider_refuses_what_it_cannot_do) {
  for (const auto* placed :
       {"inplace", "ssh", "sandlock, sandbox: {packages: {pip: [x]}}",
        "local, sandbox: {network: false}", "local, sandbox: {host: h}",
        "sandlock, sandbox: {pull: false}",
        "sandlock, sandbox: {packages: {apt: [x]}}",
        "inplace, sandbox: {project: ., seed_from: .}",
        "local, sandbox: {seed_from: gone}",
        "local, sandbox: {files: {../x: y}}",
        "local, sandbox: {collect: [/etc/x]}",
        "local, sandbox: {tools: [raed_file]}",
        "local, sandbox: {packages: {gem: [x]}}"})
    BOOST_TEST(
        !load(fmt::format("{{run_on: {}, steps: [run: x]}}", placed)).flow,
        placed);
  BOOST_TEST(
      !load("{run_on: local, steps: [{tool: copy_to_host, args: {path: f}}]}")
           .flow);
}

BOOST_AUTO_TEST_CASE(tools_are_narrowed_by_the_sandbox_and_then_by_the_agent) {
  const auto tools_with = [&](const char* keys) {
    const auto map = map_placements(
        valid(fmt::format("{{{}, steps: [action: x, a]}}", keys)),
        options.catalogue);
    std::string names;
    for (const auto* offered : map.access.at(map.steps.back()).tools)
      names += offered->spec().name.substr(0, 4) + " ";
    return names;
  };
  BOOST_TEST(
      tools_with("run_on: local, sandbox: {project: .}, agents: {a: }") ==
      "exec read writ str_ list grep glob star proc view list copy copy ");
  BOOST_TEST(
      tools_with("run_on: inplace, sandbox: {project: .}, agents: {a: }") ==
      "exec read writ str_ list grep glob star proc view ");
  BOOST_TEST(tools_with("run_on: local, sandbox: {tools: [file_tool]}, agents: "
                        "{a: {workspace_tools: [execute, list_dir]}}") ==
             "list ");
}

BOOST_AUTO_TEST_SUITE_END()
