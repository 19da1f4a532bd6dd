// These cases check `run_on: anthropic`. tests/fakes/anthropic_session.py says
// what their prompts mean to the fake.

#include <csignal>

#include <fmt/format.h>

#include "tests/cli/cli_fixture.hpp"
#include "tests/cli/fake_service.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

constexpr const char* with_local_tools = "tools_run_on: local";

/// Gives a prompt line that has the fake's model call troupe's command tool.
std::string command_line(const std::string& command,
                         const std::string& mode = "call") {
  return fmt::format("{} execute_command {}\n", mode,
                     to_json({{"command", command}}));
}

std::string bash_line(const std::string& command) {
  return "call bash " + to_json({{"command", command}}) + "\n";
}

std::string hosted(const std::string& top, const std::string& prompt,
                   const std::string& agent = "",
                   const std::string& more_steps = "") {
  return fmt::format("run_on: anthropic\n{}\nagents: {{a: {{{}}}}}\n"
                     "steps: [{{agent: a, action: {}, retry_delay: 0}}, {}]\n",
                     top, agent, to_json(prompt), more_steps);
}

struct hosted_loop_fixture : cli_fixture {
  hosted_loop_fixture() { variables.merge(std::map{service.variables}); }

  std::size_t made() const { return service.get("/sandboxes?all").size(); }
  bool is_tidy() { return service.sandboxes().empty() && !holds_a_lease(); }

  /// Gives the error of a run that must fail, and must still leave nothing.
  std::string failure_of(const std::string& yaml, const words& options = {}) {
    start(yaml, options);
    return failure();
  }

  std::string failure(int status = 1) {
    const auto ended = wait();
    BOOST_TEST(ended.status == status, ended.err);
    BOOST_TEST(is_tidy());
    return ended.err;
  }

  bool was_sent(std::size_t times) const {
    const auto calls = service.calls_of("send");
    return calls.size() == times && calls.back().at("status") == 200;
  }

  void start_thinking(std::size_t branches = 1) {
    start(fmt::format("run_on: anthropic\nsteps: [parallel: [{}]]",
                      times(branches, "{action: think}, ")));
    BOOST_TEST_REQUIRE(eventually([&] { return was_sent(branches); }));
  }

  void start_sleeping(const std::string& mode) {
    start(hosted(with_local_tools, command_line(sleeper.command(), mode)));
    BOOST_TEST_REQUIRE(eventually([&] { return sleeper.running() == 1; }));
  }

  value session_request() const {
    for (const auto& each : service.get("/requests"))
      if (each.at("action") == "create")
        return parse_json(text_field(each, "body")).value();
    return {};
  }

  fake_service service{"anthropic"};
  endless_sleep sleeper;
};

const std::string three_calls = command_line("echo 1 >> log; echo a") +
                                command_line("echo 2 >> log; echo b") +
                                command_line("echo 3 >> log; echo c", "also");
const std::string show_the_log =
    "run: 'echo $(printf %s {{previous_output}}) $(cat log)'";

} // namespace

BOOST_FIXTURE_TEST_SUITE(hosted_loop, hosted_loop_fixture)

BOOST_AUTO_TEST_CASE(tool_calls_come_back_into_the_shared_sandbox) {
  const auto ended =
      run(hosted(with_local_tools, three_calls, "goal: count", show_the_log),
          {"--json", "--events", "events"});
  const auto result = parse_json(ended.out).value();
  BOOST_TEST(result.at("output") == "a |b |c 1 2 3", ended.out);
  BOOST_TEST(result.at("usage").at("model_calls") == 3);
  BOOST_TEST(result.at("usage").at("total_tokens") == 330);
  BOOST_TEST(result.at("usage").at("cached_tokens") == 60);
  BOOST_TEST(has(folder.read("events"), "echo 3 >> log"));
  const auto persona = to_json(session_request().at("agent"));
  BOOST_TEST(has(persona, "Your Goal: count"));
  BOOST_TEST(!has(persona, "agent_toolset"));
  BOOST_TEST(made() == 1U);
  BOOST_TEST(is_tidy());
  BOOST_TEST(!state_holds(variables["ANTHROPIC_API_KEY"]));
}

BOOST_AUTO_TEST_CASE(a_call_that_comes_back_waits_for_approval) {
  const auto flow = hosted("tools_run_on: inplace\nsandbox: {project: .}",
                           command_line("touch made"));
  BOOST_TEST(has(failure_of(flow), "--yes"));
  BOOST_TEST(!folder.holds("made"));
  output_of(flow, {"--yes"});
  BOOST_TEST(folder.holds("made"));
}

BOOST_AUTO_TEST_CASE(a_call_runs_only_when_the_service_allows_it) {
  const auto calls = command_line("echo 1 >> log; echo a", "ask") +
                     command_line("echo 2 >> log", "deny") +
                     command_line("echo 3 >> log; echo c", "unmarked") +
                     command_line("echo 4 >> log; echo d", "busy");
  BOOST_TEST(output_of(hosted(with_local_tools, calls, "", show_the_log)) ==
             "a |denied|c |d 1 3 4");
}

BOOST_AUTO_TEST_CASE(with_no_place_for_tools_the_service_uses_its_own,
                     *needs_services()) {
  const auto calls = bash_line("echo one > f; cat f") + command_line("true");
  BOOST_TEST(output_of(hosted("", calls, "tools: [execute_command]")) ==
             "one|denied");
  BOOST_TEST(output_of(hosted("", calls + R"(call read {"file_path":"f"})",
                              "workspace_tools: [read_file]")) ==
             "denied|denied|FileNotFoundError");
  BOOST_TEST(!folder.holds("f"));
  BOOST_TEST(is_tidy());
}

BOOST_AUTO_TEST_CASE(the_run_s_limits_hold_over_the_service_s_own_tools,
                     *needs_services()) {
  const auto calls = bash_line("echo 1") + bash_line("echo 2");
  BOOST_TEST(has(failure_of(hosted("", calls, "max_iter: 2")),
                 "limit of 2 model rounds"));
  BOOST_TEST(has(failure_of(hosted("", calls), {"--max-tokens-total", "100"}),
                 "the token budget is spent: 110 used"));
  BOOST_TEST(has(failure_of(hosted("", "think", "max_execution_time: 0.3")),
                 "max_execution_time"));
}

BOOST_AUTO_TEST_CASE(an_agent_remembers_and_the_account_is_prepared_once) {
  const auto flow =
      hosted("", "first", "", "{agent: a, action: second, context: []}");
  output_of(flow);
  BOOST_TEST(output_of(flow) ==
             "Our conversation so far:\n<user>\nfirst\n</user>\n"
             "<you>\nfirst\n</you>\n\nNow:\nsecond");
  const auto calls = service.calls_of("prepare");
  BOOST_TEST(std::count_if(calls.begin(), calls.end(), [](const auto& call) {
               return call.at("method") == "POST";
             }) == 2);
}

BOOST_AUTO_TEST_CASE(a_dropped_stream_runs_no_tool_twice) {
  const auto calls =
      command_line("echo 0 >> log; echo z") + "drop\n" + three_calls + "drop\n";
  BOOST_TEST(output_of(hosted(with_local_tools, calls, "", show_the_log)) ==
             "z |a |b |c 0 1 2 3");
  BOOST_TEST(service.calls_of("stream").size() == 3U);
}

BOOST_AUTO_TEST_CASE(no_fault_makes_a_second_session_or_repeats_an_event) {
  for (const std::string action : {"prepare", "create", "stream", "history"})
    for (const std::string kind : {"500", "lose_reply", "cut_stream"})
      service.inject(action, kind);
  service.post("/faults", {{"match", "^prepare POST"}, {"kind", "lose_reply"}});
  service.inject("list", "429");
  service.inject("delete", "lose_reply");
  for (const std::string kind : {"lose_reply", "500", "lose_reply"})
    service.inject("send", kind);
  const auto ended =
      run(hosted(with_local_tools, three_calls, "", show_the_log), {"--json"});
  BOOST_TEST(has(ended.out, R"("output":"a |b |c 1 2 3")"), ended.err);
  BOOST_TEST(has(ended.out, R"("total_tokens":330)"));
  BOOST_TEST(made() == 1U);
  for (const auto& call : service.calls_of("send"))
    BOOST_TEST(call.at("status") != 400);
  BOOST_TEST(is_tidy());
}

BOOST_AUTO_TEST_CASE(a_wide_fan_out_has_a_bounded_number_of_sessions) {
  start("run_on: anthropic\nsteps: [parallel: [" +
        times(70, "{action: think}, ") + "]]");
  BOOST_TEST_REQUIRE(eventually([&] { return was_sent(64); }));
  ::kill(process, SIGINT);
  failure(130);
  output_of("run_on: anthropic\nsteps: [parallel: [" +
            times(70, "{action: hello}, ") + "]]");
  BOOST_TEST(is_tidy());
}

BOOST_AUTO_TEST_CASE(each_way_that_the_service_stops_is_named) {
  for (const auto& [prompt, said] :
       {std::pair{"stop refusal", "the model refused"},
        std::pair{"stop budget_reached", "its spending cap"},
        std::pair{"error billing_error exhausted\nstop retries_exhausted",
                  "quota is spent: planted billing_error"},
        std::pair{"error unknown_error terminal",
                  "Anthropic ended the session (planted unknown_error)"}})
    BOOST_TEST(has(failure_of(hosted("", prompt)), said));
  BOOST_TEST(output_of(hosted(with_local_tools,
                              "error model_overloaded_error exhausted\n"
                              "stop retries_exhausted\n" +
                                  command_line("printf on"))) == "on");
}

BOOST_AUTO_TEST_CASE(a_tool_is_stopped_when_its_call_or_its_session_goes) {
  for (const auto& [mode, said] :
       {std::pair{"revoke", "withdrew its call of execute_command"},
        std::pair{"call", "deleted from outside the run"}}) {
    start_sleeping(mode);
    service.post("/expire");
    BOOST_TEST(has(failure(), said));
    BOOST_TEST(sleeper.running() == 0U);
  }
}

BOOST_AUTO_TEST_CASE(a_missing_key_a_refused_one_and_a_spent_quota_are_named) {
  const auto flow = hosted("", "hello");
  service.inject("create", "quota");
  BOOST_TEST(
      has(failure_of(flow), "the account's quota on Anthropic is spent"));
  variables["ANTHROPIC_API_KEY"] = "another";
  BOOST_TEST(has(failure_of(flow), "refused the key in ANTHROPIC_API_KEY"));
  variables.erase("ANTHROPIC_API_KEY");
  const auto requests = service.get("/requests").size();
  start("agents: {a: {run_on: anthropic}}\nsteps: [action: go, agent: a]");
  BOOST_TEST(has(failure(2), "needs a key: set ANTHROPIC_API_KEY"));
  BOOST_TEST(troupe({"validate", "flow.yaml"}).status == 0);
  BOOST_TEST(has(troupe({"where", "flow.yaml"}).out, "Managed Agents"));
  BOOST_TEST(service.get("/requests").size() == requests);
  BOOST_TEST(model.requests().empty());
}

BOOST_AUTO_TEST_CASE(ps_shows_a_run_s_sessions_and_stop_ends_them) {
  start_thinking(3);
  const auto listed =
      parse_json(troupe_meanwhile({"ps", "--json"}).out).value();
  BOOST_TEST_REQUIRE(listed.size() == 1U);
  BOOST_TEST(listed[0].at("provider") == "anthropic");
  BOOST_TEST(troupe_meanwhile({"stop", to_text(listed[0].at("id"))}).status ==
             0);
  BOOST_TEST(service.sandboxes().empty());
  BOOST_TEST(has(failure(), "troupe stop"));
}

BOOST_AUTO_TEST_CASE(a_killed_run_leaves_no_session_and_harms_no_other) {
  start_thinking(3);
  service.post("/foreign", {{"count", 3}});
  kill_when([] { return true; });
  BOOST_TEST(eventually([&] { return is_tidy(); }));
  BOOST_TEST(service.get("/sandboxes").size() == 3U);
}

BOOST_AUTO_TEST_CASE(a_session_that_cannot_be_deleted_is_left_for_gc) {
  service.inject("delete", "quota", -1);
  const auto ended = run(hosted("", "hello"));
  BOOST_TEST(ended.status == 3);
  BOOST_TEST(has(ended.err, "troupe stop troupe-"));
  BOOST_TEST(has(troupe({"ps"}).out, "stray"));
  service.post("/heal");
  // gc must take the service's address from the lease, not from this variable.
  variables["ANTHROPIC_BASE_URL"] += "/elsewhere";
  BOOST_TEST(troupe({"gc"}).status == 0);
  BOOST_TEST(is_tidy());
}

BOOST_AUTO_TEST_CASE(a_session_whose_lease_is_lost_is_found_by_its_label) {
  service.inject("delete", "quota", -1);
  BOOST_TEST(run(hosted("", "hello")).status == 3);
  std::filesystem::remove_all(state() / "leases");
  service.post("/heal");
  service.post("/foreign", {{"count", 3}});
  BOOST_TEST(has(troupe({"ps"}).out, "anthropic, with no lease"));
  BOOST_TEST(troupe({"stop", "--all"}).status == 0);
  BOOST_TEST(is_tidy());
  BOOST_TEST(service.get("/sandboxes").size() == 3U);
}

BOOST_AUTO_TEST_CASE(resume_tells_a_new_session_what_was_done) {
  const auto stuck = "echo 2 >> log; " + sleeper.command();
  start(hosted(with_local_tools,
               command_line("echo 1 >> log") + command_line(stuck) +
                   command_line("echo 3 >> log; printf c"),
               "", show_the_log));
  kill_when([&] { return sleeper.running() == 1; });
  const auto ended = troupe({"resume", "last"});
  BOOST_TEST(ended.out == "c 1 2 3\n", ended.err);
  BOOST_TEST(has(to_json(service.get("/requests")), "call was interrupted"));
  BOOST_TEST(made() == 2U);
  BOOST_TEST(is_tidy());
}

BOOST_AUTO_TEST_CASE(a_replay_runs_the_tools_with_no_key_and_no_session) {
  const auto flow = hosted(with_local_tools, three_calls, "", show_the_log);
  const auto recorded = output_of(flow, {"--record", "tape"});
  variables.erase("ANTHROPIC_API_KEY");
  BOOST_TEST(output_of(flow, {"--replay", "tape"}) == recorded);
  BOOST_TEST(made() == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
