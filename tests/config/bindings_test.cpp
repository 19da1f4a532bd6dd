#include "flows/placement_report.hpp"
#include "tests/config/loading.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_FIXTURE_TEST_SUITE(binding_tools, loading)

BOOST_AUTO_TEST_CASE(each_slip_in_a_binding_is_named) {
  for (const auto& [keys, problem] :
       std::vector<std::pair<std::string, std::string>>{
           {"tools: {f: {run: 'x {{y}}'}}", "{{y}} is not a parameter of 'f'"},
           {"tools: {f: {description: d}}", "the tool 'f' needs a command"},
           {"tools: {a b: x}", "'a b' cannot name a tool"},
           {"tools: {f: {run: x, parameters: {n: {type: intger}}}}",
            "did you mean 'integer'"},
           {"tools: {f: {run: x, touches_hots: true}}", "error: unknown key"},
           {"tools: [f]", "'tools' as a list is not supported"},
           {"tools: {f: x}, mcp: {f: {command: y}}", "'f' is bound twice"},
           {"mcp: {s: {}}", "needs either a 'command' or a 'url'"},
           {"mcp: {s: {url: localhost}}", "begins with http://"},
           {"mcp: {s: {command: a | b}}", "no shell reads"},
           {"mcp: {s: {command: a, headers: {b: c}}}",
            "which are for a 'url'"}})
    BOOST_TEST(has(problems_of("{" + keys + ", steps: [run: x]}"), problem));
}

BOOST_AUTO_TEST_CASE(
    a_name_is_foreign_until_it_is_bound_even_by_an_including_file) {
  folder.write("inner.yaml",
               "{agents: {a: {tools: [search_web]}}, steps: [a]}");
  BOOST_TEST(has(problems_of("steps: [include: inner]"),
                 "bind it under the top-level 'tools'"));
  BOOST_TEST(problems_of("{tools: {search_web: x}, steps: [include: inner]}") ==
             "");
}

BOOST_AUTO_TEST_CASE(a_withheld_tool_warns_an_agent_s_author_and_stops_a_step) {
  const std::string keys =
      "{run_on: local, tools: {f: {run: x, touches_host: true}}, ";
  BOOST_TEST(has(problems_of(keys + "steps: [action: a]}"),
                 "warning: 'f' touches the host"));
  BOOST_TEST(has(problems_of(keys + "steps: [tool: f]}"),
                 "error: 'f' touches the host"));
}

BOOST_AUTO_TEST_CASE(where_tells_what_a_server_does_on_the_host) {
  const auto said = where_does_it_run(valid(R"({steps: [action: a], mcp: {
        s: {command: serve it, env: {T: "${TOKEN}"}}, h: {url: "http://u:p@h/m"}}})"),
                                      options.catalogue)
                        .prose;
  BOOST_TEST(has(said, "runs serve it (mcp: s)"));
  BOOST_TEST(has(said, "reads your variable TOKEN for the MCP server s"));
  BOOST_TEST(has(said, "sends tool calls to http://h/m"));
}

BOOST_AUTO_TEST_CASE(a_tool_whose_schema_is_partly_wrong_is_checked_in_part) {
  const auto* yaml = R"(
tools: {t: {run: 'echo {{a}} {{n}}', parameters: {type: object, required: [n],
            properties: {a: {enum: x}, n: {maximum: 3}}}}}
steps: [run: x])";
  const auto& tool = *valid(yaml).tools.at(0)->command;
  BOOST_TEST(tool.plan({{"a", 1}, {"n", 3}}, {}).has_value());
  BOOST_TEST(!tool.plan({{"n", 4}}, {}).has_value());
  BOOST_TEST(!tool.plan({{"a", 1}}, {}).has_value());
}

BOOST_AUTO_TEST_SUITE_END()
