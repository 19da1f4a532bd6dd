#include "tests/runtime/api/application.hpp"

using namespace app;
using troupe::flow;
using troupe::step;

namespace {

step says(const std::string& text) {
  return [text](const context&) { return text; };
}

const step adds_a_mark = [](const context& seen) {
  return seen.previous_output() + "+";
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(a_flow_in_cpp, with_runtime)

BOOST_AUTO_TEST_CASE(its_agents_share_a_sandbox_that_leaves_nothing) {
  const troupe::agent writer{.name = "writer"};
  const troupe::task reading{.agent = troupe::agent{.name = "reader"},
                             .action = R"(read_file {"path":"f"})"};
  const auto result =
      runtime.run(flow{.steps = {writer, troupe::parallel({reading, reading})},
                       .run_on = "local",
                       .llm = model},
                  R"(write_file {"path":"f","content":"hi"})");
  BOOST_TEST(output_of(result) == "hi\n---\nhi");
  BOOST_TEST(result.usage.model_calls == 6U);
  BOOST_TEST(result.usage_by_agent.at("writer").input_tokens == 14U);
  BOOST_TEST(left_nothing());
}

BOOST_AUTO_TEST_CASE(functions_are_steps_whose_values_flow_on) {
  BOOST_TEST(
      run(flow{.steps =
                   {step{[](const context& seen) {
                      return troupe::value{{"all", {seen["n"], seen.input()}}};
                    }}.with({.output_variable = "made"}),
                    [](const context&) {},
                    troupe::loop(
                        [](const context& seen) {
                          return seen.text("item") + "!";
                        },
                        {.over = "made.all", .parallel = true})}},
          "{{n}}", {.variables = {{"n", 4}}}) == "4!\n{{n}}!");
}

BOOST_AUTO_TEST_CASE(functions_decide_in_every_kind_of_step) {
  const auto is_long = [](const context& seen) {
    return seen.previous_output().size() >= 3;
  };
  const auto after_x = [&](const step& next) {
    return run(flow{.steps = {says("x"), next}});
  };
  BOOST_TEST(after_x(troupe::repeat(adds_a_mark, {.until = is_long})) == "x++");
  BOOST_TEST(after_x(troupe::loop(adds_a_mark,
                                  {.over = {1, 2, 3, 4}, .until = is_long})) ==
             "x+\nx++");
  BOOST_TEST(after_x(troupe::when(is_long, says("long"), says("short"))) ==
             "short");
  BOOST_TEST(after_x(adds_a_mark.with({.condition = is_long})) == "x");
  BOOST_TEST(after_x(troupe::route(
                 [](const context&) { return "b"; },
                 {{"x", says("no")}, {"b", {adds_a_mark, adds_a_mark}}})) ==
             "x++");
}

BOOST_AUTO_TEST_CASE(text_decides_as_it_does_in_a_file) {
  const flow inner{.steps = {troupe::run("echo {{input}} {{v}}")}};
  BOOST_TEST(
      run(flow{.steps = {troupe::when("{{n}} > 1", says("b")),
                         troupe::route(
                             {{"a", says("no")}, {"default", adds_a_mark}}),
                         troupe::parallel(
                             {troupe::sequence({adds_a_mark, adds_a_mark}),
                              troupe::include(
                                  inner, {.variables = {{"v", "given"}}})}),
                         troupe::approve("Go on?", {.automatic = true})},
               .run_on = "local",
               .variables = {{"n", 2}}}) == "b+++\n---\nb+ given");
}

BOOST_AUTO_TEST_CASE(a_team_does_its_tasks_or_else_its_instructions) {
  const troupe::agent first{.name = "z", .instructions = "one {topic}"};
  troupe::team team{.agents = {first, {.name = "a", .instructions = "two"}},
                    .llm = model};
  BOOST_TEST(run(team, "bees") == "two;");
  team.tasks = {troupe::task{.agent = first, .action = "x"},
                troupe::task{.agent = first, .action = "{topic}"}};
  BOOST_TEST(run(team, "bees") == "x;bees;");
}

BOOST_AUTO_TEST_CASE(it_is_checked_as_a_file_is_and_errors_are_values) {
  const auto problems_of = [&](const flow& wrong) {
    const auto result = runtime.run(wrong);
    BOOST_TEST((!result && result.id.empty()));
    BOOST_TEST(troupe::workflow{wrong}.validate().error().message ==
               result.error);
    return result.error;
  };
  BOOST_TEST(has(problems_of({.steps = {says("")}, .run_on = "dokcer"}),
                 "did you mean 'docker'?"));
  BOOST_TEST(
      has(problems_of({.steps = {says("")},
                       .run_on = troupe::provider{.name = "local", .cpu = 1}}),
          "local cannot honour 'cpu'"));
  BOOST_TEST(has(problems_of({}), "no step to run"));
  BOOST_TEST(has(problems_of({.steps = {troupe::loop(says(""), {})}}),
                 "this loop has no items"));
  BOOST_TEST(
      has(problems_of({.steps = {troupe::agent{.name = "a"},
                                 troupe::agent{.name = "a", .role = "r"}}}),
          "two different agents are named 'a'"));
  const auto unbound =
      problems_of({.steps = {troupe::agent{.tools = {"search_web"}}}});
  BOOST_TEST((has(unbound, "search_web") && !has(unbound, "--skip")));
}

BOOST_AUTO_TEST_CASE(a_file_is_loaded_once_and_can_be_given_parts) {
  const auto file =
      folder.write("f.yaml", R"({run_on: docker, agents: {a: {tools: [shout]}},
    steps: [run: echo hi, {agent: a, action: 'shout {"text":"{{previous_output}}"}'}]})");
  BOOST_TEST(has(troupe::workflow::load(file).error().message,
                 "f.yaml:1:39: the tool 'shout'"));
  const troupe::tool shout{{.name = "shout"},
                           {"text"},
                           [](const std::string& text) { return text + "!"; }};
  const auto loaded =
      troupe::workflow::load(
          file, {.run_on = "local", .llm = model, .tools = {shout}})
          .value();
  std::filesystem::remove(file);
  BOOST_TEST(run(loaded) + run(loaded) == "hi!hi!");
  BOOST_TEST(has(troupe::workflow::load(file).error().message, "cannot read"));
}

BOOST_AUTO_TEST_CASE(it_can_say_where_it_runs) {
  const troupe::agent coder{
      .name = "coder",
      .compute = troupe::provider{.name = "docker", .image = "i"},
      .code_sandbox = true};
  BOOST_TEST(has(fmt::format("{}", coder), "from the image i"));
  BOOST_TEST(
      has(coder.where_does_it_run(), "execute_code calls run on subprocess"));
  BOOST_TEST(has(
      fmt::format("{}", flow{.steps = {troupe::run("x")}, .run_on = "local"}),
      "not a security boundary"));
  BOOST_TEST(has(fmt::format("{}", troupe::team{.run_on = "moon"}),
                 "no provider is named 'moon'"));
}

BOOST_AUTO_TEST_CASE(each_agent_keeps_its_own_side_of_a_conversation) {
  const troupe::agent a{.name = "a", .llm = model};
  const troupe::agent b{.name = "b", .llm = model};
  const troupe::conversation talk;
  run(a, "one", {.conversation = talk});
  BOOST_TEST(run(b, "two", {.conversation = talk}) == "two;");
  runtime.run(flow{.steps = {a, [](const context&) { throw 1; }}}, "lost",
              {.conversation = talk});
  BOOST_TEST(run(a, "three", {.conversation = talk}) == "one;three;");
  BOOST_TEST(talk.of("a").size() == 4U);
  BOOST_TEST(run(a, "alone") == "alone;");
}

BOOST_AUTO_TEST_CASE(approvals_and_events_go_to_callbacks) {
  const flow asking{
      .steps = {troupe::approve("Ship {{input}}?"), says("shipped")}};
  BOOST_TEST(has(runtime.run(asking).error, "nobody to ask"));
  std::string types;
  BOOST_TEST(
      run(asking, "it",
          {.approve =
               [](const auto& asked) { return asked.subject == "Ship it?"; },
           .on_event =
               [&](const troupe::event& next) {
                 types += next.type + " ";
                 throw std::runtime_error{"costs nothing"};
               }}) == "shipped");
  BOOST_TEST(types == "run_started step_started approval_asked "
                      "approval_answered step_finished step_started "
                      "step_finished run_finished ");
  BOOST_TEST(has(
      runtime.run(asking, "", {.approve = [](const auto&) -> bool { throw 1; }})
          .error,
      "refused"));
}

BOOST_AUTO_TEST_CASE(a_journal_and_a_workspace_are_kept_only_on_request) {
  int calls = 0;
  const troupe::workflow work =
      flow{.steps = {[&](const context& seen) {
                       return seen.input() + std::to_string(++calls);
                     },
                     troupe::run("echo {{previous_output}} >> f"),
                     [&](const context&) -> troupe::expected<void> {
                       return ++calls == 2 ? troupe::fail("not yet")
                                           : troupe::expected<void>{};
                     },
                     troupe::run("cat f")},
           .run_on = "local"};
  BOOST_TEST(
      has(runtime.run(work, "", {.journal = true}).error, "state_directory"));
  auto kept = settings();
  kept.state_directory = folder.root;
  troupe::runtime keeper{kept};
  const auto failed = keeper.run(work, "in", {.journal = true});
  BOOST_TEST(has(failed.error, "not yet"));
  const auto resumed = keeper.run(work, {}, {.resume = failed.id});
  BOOST_TEST(output_of(resumed) == "in1");
  BOOST_TEST(folder.read(resumed.workspaces.at(0) / "f") == "in1\n");
  BOOST_TEST(!folder.holds("runs/" + keeper.run(work).id));
}

BOOST_AUTO_TEST_CASE(a_recording_replays_without_its_model) {
  run(troupe::agent{.name = "a", .llm = model}, "hi",
      {.record = folder.root / "tape"});
  BOOST_TEST(run(troupe::agent{.name = "a"}, "hi",
                 {.replay = folder.root / "tape"}) == "hi;");
}

BOOST_AUTO_TEST_CASE(a_recording_is_not_overwritten_by_its_own_replay) {
  const troupe::agent a{.name = "a", .llm = model};
  run(a, "hi", {.record = folder.root / "tape"});
  const auto before = folder.read("tape");
  BOOST_TEST(has(runtime
                     .run(a, "hi",
                          {.record = folder.root / "." / "tape",
                           .replay = folder.root / "tape"})
                     .error,
                 "would overwrite the recording"));
  BOOST_TEST(folder.read("tape") == before);
}

BOOST_AUTO_TEST_CASE(a_changed_workflow_is_not_resumed) {
  auto kept = settings();
  kept.state_directory = folder.root;
  troupe::runtime keeper{kept};
  const auto saying = [](const std::string& word) {
    return flow{.steps = {troupe::run("echo " + word), troupe::run("false")},
                .run_on = "local"};
  };
  const auto id = keeper.run(saying("old"), "", {.journal = true}).id;
  BOOST_TEST(has(keeper.run(saying("new"), {}, {.resume = id}).error,
                 "the workflow has changed"));
  BOOST_TEST(
      has(keeper.run(saying("old"), {}, {.resume = id}).error, "exit 1"));
}

BOOST_AUTO_TEST_CASE(a_key_is_withheld_from_errors_and_events) {
  const std::string key = "sk-test-4f9a1c77d2e84b0b9a35";
  auto keyed = settings();
  keyed.environment->emplace("OPENAI_API_KEY", key);
  std::string heard;
  const auto result = troupe::runtime{keyed}.run(
      flow{.steps = {[&](const context&) -> troupe::expected<void> {
             return troupe::fail("refused " + key);
           }}},
      "", {.on_event = [&](const auto& next) { heard += next.fields.dump(); }});
  for (const auto& text : {result.error, heard}) {
    BOOST_TEST(has(text, "refused ${OPENAI_API_KEY}"));
    BOOST_TEST(!has(text, key));
  }
}

BOOST_AUTO_TEST_CASE(the_default_model_is_that_of_the_runtimes_environment) {
  const troupe::workflow work = troupe::agent{.name = "a"};
  for (const std::string reply : {"one", "two"}) {
    auto chosen = settings();
    chosen.environment->emplace(
        "MODEL_NAME",
        "script:" + folder.write(reply, "default: [" + reply + "]").string());
    BOOST_TEST(output_of(troupe::runtime{chosen}.run(work, "hi")) == reply);
  }
}

BOOST_AUTO_TEST_CASE(a_tool_of_your_own_is_given_its_defaults) {
  const auto count = troupe::tool::untyped(
      {.name = "count",
       .parameters = troupe::value::parse(R"({"type": "object", "properties":
         {"n": {"type": "integer", "default": 3}}})")},
      [](const troupe::tool_request& asked) { return asked.arguments; });
  BOOST_TEST(run(troupe::agent{.name = "a", .llm = model, .tools = {count}},
                 "count {}") == R"({"n":3})");
}

BOOST_AUTO_TEST_SUITE_END()
