#include "tests/actors/actor_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

struct binding : actor_fixture {
  std::string offered() const {
    std::string names;
    for (const auto* each : model->requests.back().tools)
      names.append(names.empty() ? "" : " ").append(each->name);
    return names;
  }

  std::string offered_by(const std::string& keys, const std::string& agent) {
    start("{" + keys + ", agents: {a: {" + agent +
          "}}, steps: [{agent: a, action: hang}]}");
    auto names = offered();
    cancel();
    return names;
  }
};

const std::string web =
    "mcp: {web: {command: serve, tools: {search: web.find}}}";

} // namespace

BOOST_FIXTURE_TEST_SUITE(bound_tools, binding)

BOOST_AUTO_TEST_CASE(a_command_gets_its_parameters_as_data_with_defaults) {
  model->replies = {calls({{"1", "look", R"j({"word":"$(id)"})j"}})};
  BOOST_TEST(output_of(R"({run_on: local, steps: [action: go], tools: {look: {
    run: "grep -m {{most}} {{word}}",
    parameters: {word: What to find, most: {type: integer, default: 3}}}}})") ==
             "3 $(id)");
}

BOOST_AUTO_TEST_CASE(arguments_that_do_not_fit_go_back_to_the_model) {
  const auto shown = [&](const char* arguments) {
    model->replies = {calls({{"1", "f", arguments}})};
    return output_of(R"({run_on: local, steps: [action: go], tools: {f: {
      run: "x {{n}}", parameters: {n: {type: integer, enum: [1, 2]}}}}})");
  };
  const std::string refused =
      "Error: f was not run, because its arguments do not fit: 'n' ";
  BOOST_TEST(shown("{}") == refused + "is required");
  BOOST_TEST(
      shown(R"({"n":"many"})") ==
      refused +
          R"(must be an integer, not "many"; 'n' must be one of [1,2], not "many")");
  BOOST_TEST(shown(R"({"n":3})") == refused + "must be one of [1,2], not 3");
  BOOST_TEST(provider->made.empty());
  BOOST_TEST(shown(R"({"n":"2"})") == "2");
  BOOST_TEST(shown(R"({"n":2.0})") == "2");
}

BOOST_AUTO_TEST_CASE(parameters_that_are_no_schema_draw_one_warning) {
  output_of(R"({run_on: local, steps: [action: go, action: go], tools: {f: {
    run: x, parameters: {n: {type: integer, minimum: low}}}}})");
  BOOST_TEST_REQUIRE(warnings().size() == 1U);
  BOOST_TEST(has(warnings()[0], "#/properties/n/minimum must be a number"));
}

BOOST_AUTO_TEST_CASE(a_parameter_named_command_is_not_taken_for_the_script) {
  output_of(R"({run_on: local, steps: [{tool: f, args: {command: "rm x"}}],
    tools: {f: {run: "echo {{command}} {{command}}", parameters: [command]}}})");
  BOOST_TEST(has(sandbox().started.at(0), "rm x rm x"));
}

BOOST_AUTO_TEST_CASE(an_agent_gets_only_the_bound_tools_that_it_lists) {
  const std::string keys = "tools: {f: x, g: y}, " + web;
  BOOST_TEST(offered_by(keys, "tools: [g, search]") == "g search");
  BOOST_TEST(offered_by(keys, "tools: [web]") == "web_find read_file");
  BOOST_TEST(offered_by(keys, "role: r") == "");
}

BOOST_AUTO_TEST_CASE(a_workspace_tool_replaces_a_bound_one_of_its_name) {
  const std::string keys = "run_on: local, tools: {write_file: x}, " + web;
  BOOST_TEST(
      offered_by(keys,
                 "tools: [web, write_file], workspace_tools: [list_files]") ==
      "list_files web_find");
  model->replies = {calls({{"1", "read_file", R"({"path":"ours"})"}})};
  BOOST_TEST(output_of("{" + keys + ", steps: [action: go]}") == "ours");
  BOOST_TEST(server->called.empty());
}

BOOST_AUTO_TEST_CASE(a_tool_that_touches_the_host_follows_the_mode) {
  const auto under = [&](const std::string& mode) {
    return offered_by(
        "run_on: local, sandbox: {tools: [list_files]" + mode +
            "}, tools: {safe: x, risky: {run: y, touches_host: true}}, "
            "mcp: {web: {command: z, touches_host: true, tools: {s: "
            "web.find}}}",
        "tools: [safe, risky, s]");
  };
  BOOST_TEST(under("") == "list_files safe");
  BOOST_TEST(server->listings == 0);
  BOOST_TEST(under(", mode: local_dev") == "list_files safe risky s");
  BOOST_TEST(under(", mode: off") == "safe risky s");
}

BOOST_AUTO_TEST_CASE(
    a_served_tool_needs_no_sandbox_and_its_server_ends_with_the_run) {
  model->replies = {calls({{"1", "search", R"({"n":"4"})"}})};
  BOOST_TEST(output_of("{run_on: local, " + web +
                       ", steps: [{action: go, tools: [search]}]}") ==
             R"(web.find{"n":4})");
  BOOST_TEST(provider->made.empty());
  BOOST_TEST(server->stops == 1);
}

BOOST_AUTO_TEST_CASE(a_step_can_call_a_served_tool_and_be_cancelled) {
  start("{" + web + ", steps: [{tool: search, args: {hang: 1}}]}");
  BOOST_TEST(server->called == texts{"web.find"});
  cancel();
  BOOST_TEST(server->cancelled == 1);
  BOOST_TEST(server->stops == 1);
}

BOOST_AUTO_TEST_CASE(
    a_server_that_lacks_a_listed_tool_or_fails_fails_the_step) {
  const auto* yaml =
      "{mcp: {web: {command: x, tools: [read_fil]}}, steps: [action: go]}";
  BOOST_TEST(has(error_of(yaml),
                 "has no tool named 'read_fil': did you mean 'read_file'?"));
  server->offered = fail("it did not start");
  BOOST_TEST(has(error_of(yaml), "it did not start"));
  BOOST_TEST(model->requests.empty());
}

BOOST_AUTO_TEST_CASE(a_schema_that_is_checked_only_in_part_draws_a_warning) {
  output_of(R"({run_on: local, steps: [action: go],
    tools: {t: {run: x, parameters: {p: {enum: 7}}}}})");
  BOOST_TEST(has(warnings().at(0), "'t' are checked only in part"));
}

BOOST_AUTO_TEST_SUITE_END()
