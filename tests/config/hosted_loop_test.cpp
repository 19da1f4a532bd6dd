#include "flows/placement_report.hpp"
#include "tests/config/loading.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

struct hosting : loading {
  /// Where agent `a` thinks, and where its tools run.
  std::string places_of(const std::string& top, const std::string& own = "") {
    const auto& whole =
        valid(top + "\nagents: {a: {" + own + "}}\nsteps: [agent: a]");
    const auto shown = where_does_it_run(whole, options.catalogue).facts;
    const auto& who = field(shown, "agents").at(0);
    return fmt::format("{} {}", text_field(who, "thinks_on"),
                       text_field(who, "tools_run_on"));
  }

  std::string model_of(const std::string& top) {
    return first_agent(valid(top + "\nsteps: [action: go]")).llm.name;
  }

  std::string prose_of(const std::string& text) {
    return where_does_it_run(valid(text), options.catalogue).prose;
  }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(hosted_loops_at_load, hosting)

BOOST_AUTO_TEST_CASE(tools_come_back_only_to_a_place_named_for_them) {
  const auto* hosted = "run_on: anthropic";
  BOOST_TEST(places_of("run_on: ' Anthropic '") == "anthropic anthropic");
  BOOST_TEST(places_of("run_on: anthropic\ntools_run_on: docker") ==
             "anthropic docker");
  BOOST_TEST(places_of("tools_run_on: docker", hosted) == "anthropic docker");
  BOOST_TEST(places_of("run_on: docker", hosted) == "anthropic anthropic");
  BOOST_TEST(places_of("", "backend: anthropic, tools: [execute_command]") ==
             "anthropic anthropic");
  BOOST_TEST(places_of(hosted, "compute: local") == "anthropic local");
  BOOST_TEST(places_of(hosted, "compute: none") == "anthropic none");
  BOOST_TEST(places_of(hosted, "tool_choice: none, tools: [read_file]") ==
             "anthropic none");
  BOOST_TEST(places_of("tools_run_on: docker") == "host docker");
}

BOOST_AUTO_TEST_CASE(the_flag_beats_the_file_and_the_file_beats_the_defaults) {
  options.fallback.run_on.provider = {"podman"};
  BOOST_TEST(places_of("run_on: anthropic") == "anthropic anthropic");
  options.fallback.loops_run_on = {"anthropic"};
  BOOST_TEST(places_of("") == "anthropic podman");
  BOOST_TEST(places_of("run_on: docker") == "host docker");
  options.run_on = "anthropic";
  BOOST_TEST(places_of("run_on: docker") == "anthropic anthropic");
  BOOST_TEST(places_of("tools_run_on: docker") == "anthropic docker");
  options.run_on = "local";
  BOOST_TEST(places_of("run_on: anthropic") == "host local");
  BOOST_TEST(places_of("run_on: anthropic\ntools_run_on: docker") ==
             "anthropic local");
}

BOOST_AUTO_TEST_CASE(only_a_default_model_gives_way) {
  BOOST_TEST(model_of("run_on: anthropic") == "anthropic/claude-haiku-5-5");
  BOOST_TEST(model_of("run_on: anthropic\nllm: claude-x") ==
             "anthropic/claude-x");
  BOOST_TEST(problems_of("run_on: anthropic\nllm: gpt-4o-mini\n"
                         "steps: [action: go]") ==
             "2:6 error: anthropic cannot run the model 'gpt-4o-mini' | name "
             "one of its own, as anthropic/NAME\n");
}

BOOST_AUTO_TEST_CASE(what_the_service_cannot_honour_is_an_error) {
  for (const std::string setting :
       {"temperature: 1", "max_tokens: 9", "api: chat", "extra_body: {a: 1}",
        "base_url: 'http://127.0.0.1:1'", "api_key: k"})
    BOOST_TEST(has(problems_of("run_on: anthropic\nllm: {model: claude-x, " +
                               setting + "}\nsteps: [action: go]"),
                   "error: anthropic cannot honour '" +
                       setting.substr(0, setting.find(':'))));
  BOOST_TEST(has(problems_of("agents: {a: {run_on: anthropic, tool_choice: "
                             "required}}\nsteps: [agent: a]"),
                 "error: anthropic cannot honour 'tool_choice: required'"));
  BOOST_TEST(problems_of("run_on: anthropic\nsandbox: {network: false}\n"
                         "steps: [action: go]") ==
             "2:11 error: anthropic cannot honour 'network' | remove it, or "
             "name a sandbox under 'tools_run_on'\n");
  BOOST_TEST(has(problems_of("tools_run_on: anthropic\nsteps: [action: go]"),
                 "error: anthropic hosts an agent's loop, and is not a"));
  BOOST_TEST(has(problems_of("agents: {a: {run_on: local}}\nsteps: [agent: a]"),
                 "only docker, podman and anthropic can host an agent's loop"));
}

BOOST_AUTO_TEST_CASE(a_safeguard_among_the_defaults_is_not_dropped) {
  options.fallback.run_on.settings.network = false;
  options.fallback.run_on.written = {{"network", {}}, {"image", {}}};
  const auto problems = problems_of("run_on: anthropic\nsteps: [action: go]");
  BOOST_TEST(has(problems, "cannot honour 'network'"));
  BOOST_TEST(!has(problems, "image"));
}

BOOST_AUTO_TEST_CASE(nothing_falls_back_to_the_host) {
  folder.write("inner.yaml", "steps: [run: ls]");
  folder.write("hosted.yaml", "run_on: anthropic\nsteps: [run: ls]");
  for (const std::string step :
       {"run: ls", "{tool: list_files}", "{tool: mine}",
        "{action: go, tools: [mine]}", "{loop: {glob: '*'}, action: go}",
        "include: inner"})
    BOOST_TEST(has(problems_of("run_on: anthropic\ntools: {mine: {run: ls}}\n"
                               "steps: [" +
                               step + "]"),
                   "needs a sandbox, and anthropic hosts only an agent's loop"),
               step);
  BOOST_TEST(has(problems_of("steps: [include: hosted]"), "needs a sandbox"));
  valid("run_on: local\nsteps: [include: hosted]");
  options.project = folder.root;
  BOOST_TEST(has(problems_of("run_on: anthropic\nsteps: [action: go]"),
                 "-C works in place, but this run is on anthropic"));
}

BOOST_AUTO_TEST_CASE(where_says_who_thinks_where) {
  folder.write("inner.yaml", "agents: {b: {}}\nsteps: [agent: b]");
  BOOST_TEST(
      prose_of(
          "run_on: anthropic\nsteps: [{action: go, guardrail: Be kind.}]") ==
      "The flow is run from this machine, where keys stay.\n"
      "These think in Anthropic's Managed Agents (anthropic), with "
      "anthropic/claude-haiku-5-5: assistant.\n"
      "  Anthropic keeps each step's prompts, and what its tools return, in a "
      "session that troupe deletes when the step ends.\n"
      "These think on this machine: guardrail.\n"
      "  Their prompts, and what their tools return, go to: "
      "anthropic/claude-haiku-5-5.\n\n"
      "Anthropic's own tools run in a container of Anthropic's (anthropic), a "
      "new one for each step.\n"
      "  Used by: assistant.\n"
      "  It cannot see this machine. Its files reach no other step, and are "
      "deleted with it.\n"
      "  The network is on.\n\n"
      "Without workspace tools: guardrail.\n");
  const auto& whole = valid("run_on: anthropic\ntools_run_on: docker\n"
                            "steps: [include: inner]");
  BOOST_TEST(to_json(where_does_it_run(whole, options.catalogue).facts) ==
             R"({"thinks_on":"anthropic","tools_run_on":"docker","agents":[)"
             R"({"agent":"b","model":"anthropic/claude-haiku-5-5",)"
             R"("tools_run_on":"docker","thinks_on":"anthropic"}],"on_host":[)"
             R"("reads )" +
                 (folder.root / "inner.yaml").string() +
                 R"x( (include)"],"forks":[]})x");
}

BOOST_AUTO_TEST_SUITE_END()
