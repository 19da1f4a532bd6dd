#include "tests/providers/mcp/mcp_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;
using namespace std::chrono_literals;

BOOST_FIXTURE_TEST_SUITE(an_mcp_client, mcp_fixture)

BOOST_AUTO_TEST_CASE(starts_nothing_until_it_is_used) {
  settings.command = {"touch", folder.root / "started"};
  stop();
  BOOST_TEST(!folder.holds("started"));
}

BOOST_AUTO_TEST_CASE(follows_a_changed_list_and_checks_calls_against_it) {
  for (const auto* transport : {"stdio", "http"}) {
    mcp_fixture own;
    own.script(transport, "grows");
    BOOST_TEST(own.list().value()->size() == 1U);
    own.call("grow");
    BOOST_TEST(eventually([&] { return own.server().list_version() == 1; }));
    BOOST_TEST(own.list().value()->size() == 2U);
    BOOST_TEST(
        has(own.failure_of("draw", {{"n", 10}}), "'n' must be at most 9"));
    BOOST_TEST(own.call("draw", {{"n", 9}}).text == "ok");
    BOOST_TEST(own.heard("draw") == 1);
    own.stop();
  }
}

BOOST_AUTO_TEST_CASE(starts_once_and_lists_once_however_many_threads_ask) {
  script("stdio");
  server();
  constexpr std::size_t askers = 4;
  std::vector<awaited<tool_result>> answers(2000);
  std::vector<awaited<result<tool_list>>> lists(askers);
  std::vector<std::thread> threads(askers);
  for (std::size_t asker = 0; asker < askers; ++asker)
    threads[asker] = std::thread{[&, asker] {
      lists[asker] = begin_list();
      for (auto at = asker; at < answers.size(); at += askers)
        answers[at] = begin_call("echo", {{"text", std::to_string(at)}});
    }};
  for (auto& thread : threads)
    thread.join();
  for (std::size_t at = 0; at < answers.size(); ++at)
    BOOST_TEST(answers[at].get().text == std::to_string(at));
  const auto tools = list().value();
  for (auto& other : lists)
    BOOST_TEST(other.get().value() == tools);
  BOOST_TEST(heard("\"initialize\"") == 1);
  BOOST_TEST(heard("notifications/initialized") == 1);
  BOOST_TEST(heard("tools/list") == 3);
  BOOST_TEST(heard("tools/call") == 2000);
}

BOOST_AUTO_TEST_CASE(
    joins_the_pages_of_a_list_less_repeated_and_nameless_tools) {
  script("stdio");
  const auto tools = list().value();
  std::string names;
  for (const auto& tool : *tools)
    names += tool.name;
  BOOST_TEST(names == "tool0tool1tool2");
}

BOOST_AUTO_TEST_CASE(gives_up_on_a_list_without_end) {
  script("stdio", "loops");
  BOOST_TEST(has(why_no_list(), "'box' lists its tools in a loop"));
  stop();
  script("stdio", "endless");
  BOOST_TEST(has(why_no_list(), "over 1000 pages"));
}

BOOST_AUTO_TEST_CASE(takes_an_older_or_newer_version_but_not_an_unknown_one) {
  for (const char* version : {"2024-11-05", "2025-11-25"}) {
    script("stdio", version);
    BOOST_TEST(call("echo").text == "ok");
    stop();
  }
  script("stdio", "1999-01-01");
  BOOST_TEST(has(why_no_list(), "speaks version '1999-01-01'"));
}

BOOST_AUTO_TEST_CASE(keeps_64_calls_in_flight_and_lists_past_them) {
  script("stdio", "lets-go");
  std::vector<awaited<tool_result>> held(70);
  for (auto& each : held)
    each = begin_call("hold");
  BOOST_TEST(eventually([&] { return heard("hold") >= 64; }));
  held[69].cancel();
  BOOST_TEST(list().has_value());
  BOOST_TEST(held[0].get().text == "let go");
  BOOST_TEST(call("echo").text == "ok");
  const auto log = folder.read("heard");
  BOOST_TEST(nonblank_lines(log.substr(0, log.find("tools/list"))).size() ==
             2U + 64U + 1U);
  BOOST_TEST(heard("hold") == 69);
  BOOST_TEST(heard("cancelled") == 0);
}

BOOST_AUTO_TEST_CASE(times_a_call_from_when_it_is_sent_and_then_cancels_it) {
  script("stdio");
  settings.timeout = 4s; // The limit also covers the server's start.
  std::vector<awaited<tool_result>> held(64);
  for (auto& each : held)
    each = begin_call("hold");
  BOOST_TEST(call("echo").text == "ok");
  BOOST_TEST(held.back().get().text ==
             "Error: the MCP server 'box' timed out after 4 s");
  BOOST_TEST(hears("notifications/cancelled", 64));
}

BOOST_AUTO_TEST_CASE(cancels_a_withdrawn_call_and_does_not_answer_it) {
  script("stdio", "lets-go");
  const auto held = begin_call("hold");
  BOOST_TEST(hears("hold"));
  held.cancel();
  BOOST_TEST(hears(R"(cancelled","params":{"requestId":1})"));
  BOOST_TEST(list().has_value());
  BOOST_TEST(!held.has_come());
}

BOOST_AUTO_TEST_CASE(answers_a_ping_refuses_other_requests_and_ignores_noise) {
  for (const char* transport : {"stdio", "http"}) {
    folder.write("heard", "");
    script(transport);
    BOOST_TEST(call("chatter").text == "ok");
    BOOST_TEST(hears(R"("id":1,"result":{})"));
    BOOST_TEST(hears(R"("id":"r","error":{"code":-32601)"));
    stop();
  }
}

BOOST_AUTO_TEST_CASE(fails_a_call_whose_answer_is_too_large_and_goes_on) {
  for (const char* transport : {"stdio", "http"}) {
    script(transport);
    BOOST_TEST(has(failure_of("flood"), "over 16 MiB"));
    BOOST_TEST(call("echo").text == "ok");
    stop();
  }
}

BOOST_AUTO_TEST_CASE(passes_on_an_error_and_sends_no_unfit_arguments) {
  script("stdio");
  settings.env = {{"KEY", "hunter2"}};
  BOOST_TEST(failure_of("protest", {{"text", "no hunter2 here"}}) ==
             "Error: the MCP server 'box' answered with an error: no *** here");
  BOOST_TEST(has(failure_of("echo", value::array()), "must be a JSON object"));
  BOOST_TEST(heard("echo") == 0);
}

BOOST_AUTO_TEST_CASE(drops_open_calls_when_stopped_and_refuses_later_ones) {
  script("stdio");
  const auto held = begin_call("hold");
  BOOST_TEST(hears("hold"));
  const auto kept = client;
  stop();
  client = kept;
  BOOST_TEST(!held.has_come());
  BOOST_TEST(has(failure_of("echo"), "has been stopped"));
  stop();
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(an_mcp_server_on_stdio, mcp_fixture)

BOOST_AUTO_TEST_CASE(gets_its_folder_and_its_variables_but_no_key_of_the_host) {
  script("stdio");
  settings.directory = folder.root;
  settings.env = {{"GIVEN", "a b"}};
  BOOST_TEST(call("where").text == folder.root.string());
  BOOST_TEST(call("variable", {{"name", "GIVEN"}}).text == "a b");
  BOOST_TEST(call("variable", {{"name", "OPENAI_API_KEY"}}).text == "unset");
}

BOOST_AUTO_TEST_CASE(that_fails_to_start_is_quoted_to_all_and_not_run_again) {
  settings.command = {"sh", "-c",
                      "echo ran >>heard; echo bad $KEY >&2; exit 3"};
  settings.directory = folder.root;
  settings.env = {{"KEY", "hunter2"}};
  const std::string why = "the MCP server 'box' did not start: it ended with "
                          "exit 3; its stderr ends: bad ***";
  auto early = begin_call("echo");
  BOOST_TEST(why_no_list() == why);
  BOOST_TEST(early.get().text == "Error: " + why);
  BOOST_TEST(failure_of("echo") == "Error: " + why);
  BOOST_TEST(heard("ran") == 1);
}

BOOST_AUTO_TEST_CASE(whose_program_or_folder_is_missing_says_which) {
  settings.command = {"no-such-program"};
  BOOST_TEST(has(why_no_list(), "cannot run no-such-program: No such file"));
  stop();
  settings.directory = folder.root / "absent";
  BOOST_TEST(has(why_no_list(), "cannot enter " + settings.directory.string()));
}

BOOST_AUTO_TEST_CASE(that_never_greets_times_out) {
  script("stdio", "mute");
  settings.timeout = 200ms;
  BOOST_TEST(has(why_no_list(), "did not start: it timed out after 0.2 s"));
  stop();
  BOOST_TEST(heard("cancelled") == 0);
}

BOOST_AUTO_TEST_CASE(that_dies_fails_open_and_later_calls_with_its_last_words) {
  script("stdio");
  settings.env = {{"KEY", "hunter2"}};
  auto held = begin_call("hold");
  const auto why = failure_of("die");
  BOOST_TEST(has(why, "'box' ended with exit 7; its stderr ends: ...xxx"));
  BOOST_TEST(why.ends_with("out of cheese ***"));
  BOOST_TEST(held.get().text == why);
  BOOST_TEST(failure_of("echo") == why);
  BOOST_TEST(heard("tools/call") == 2);
}

BOOST_AUTO_TEST_CASE(
    is_let_finish_at_the_end_of_its_input_and_leaves_no_daemon) {
  const endless_sleep daemon;
  script("stdio");
  settings.command.insert(
      settings.command.begin(),
      {"sh", "-c", "(setsid " + daemon.command() + " &); \"$@\"", "sh"});
  BOOST_TEST(call("echo").text == "ok");
  BOOST_TEST(eventually([&] { return daemon.running() == 1; }));
  stop();
  BOOST_TEST(heard("end of input") == 1);
  BOOST_TEST(daemon.running() == 0U);
}

BOOST_AUTO_TEST_CASE(that_ignores_its_input_is_asked_to_go_and_then_killed) {
  const endless_sleep child;
  settings.directory = folder.root;
  settings.command = {"sh", "-c",
                      "trap 'echo asked >>heard' TERM; while :; do setsid " +
                          child.command() + " & wait; done"};
  begin_list();
  BOOST_TEST(eventually([&] { return child.running() == 1; }));
  stop();
  BOOST_TEST(heard("asked") == 1);
  BOOST_TEST(child.running() == 0U);
}

BOOST_AUTO_TEST_CASE(goes_when_its_client_is_dropped) {
  const endless_sleep deaf;
  settings.command = {"sh", "-c", deaf.command()};
  begin_list();
  BOOST_TEST(eventually([&] { return deaf.running() == 1; }));
  client.reset();
  BOOST_TEST(eventually([&] { return deaf.running() == 0; }));
}

// The owner is this test, run again in a process that can be killed.
BOOST_AUTO_TEST_CASE(goes_when_its_owner_is_killed) {
  const std::string variable = "TROUPE_TEST_MCP_OWNS";
  if (const auto command = environment::of_this_process().find(variable)) {
    settings.command = {"sh", "-c", "setsid " + *command + " & " + *command};
    std::ignore = list();
    return;
  }
  const endless_sleep deaf;
  const words arguments{
      "owner",
      "--run_test=an_mcp_server_on_stdio/goes_when_its_owner_is_killed"};
  auto variables = host.entries();
  variables.push_back(variable + "=" + deaf.command());
  variables.push_back("TMPDIR=" + folder.root.string());
  const descriptor null{::open("/dev/null", O_RDWR | O_CLOEXEC)};
  const pid_t owner =
      spawn_process("/proc/self/exe", c_strings(arguments).data(),
                    c_strings(variables).data(), {null.get(), null.get()});
  BOOST_REQUIRE(owner > 0);
  BOOST_TEST(eventually([&] { return deaf.running() == 2; }));
  ::kill(owner, SIGKILL);
  ::waitpid(owner, nullptr, 0);
  BOOST_TEST(eventually([&] { return deaf.running() == 0; }));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(an_mcp_server_on_http, mcp_fixture)

BOOST_AUTO_TEST_CASE(
    gets_its_session_and_version_back_and_a_delete_at_the_end) {
  script("http", "2025-03-26");
  BOOST_TEST(call("echo").text == "ok");
  stop();
  const auto log = folder.read("heard");
  const auto lines = nonblank_lines(log);
  BOOST_TEST_REQUIRE(lines.size() == 4U);
  BOOST_TEST(lines[0].starts_with("None None "));
  BOOST_TEST(has(lines[1], "notifications/initialized"));
  BOOST_TEST(lines[2].starts_with("s1 2025-03-26 "));
  BOOST_TEST(lines[3] == "DELETE s1");
}

BOOST_AUTO_TEST_CASE(
    that_forgot_its_session_gets_one_new_one_and_each_call_once) {
  script("http");
  BOOST_TEST(call("forget").text == "ok");
  std::vector<awaited<tool_result>> answers(80);
  for (auto& each : answers)
    each = begin_call("echo");
  for (auto& each : answers)
    BOOST_TEST(each.get().text == "ok");
  BOOST_TEST(heard("\"initialize\"") == 2);
  BOOST_TEST(heard("echo") == 80);
  stop();
  BOOST_TEST(heard("DELETE s2") == 1);
}

BOOST_AUTO_TEST_CASE(that_forgets_every_session_is_not_greeted_for_ever) {
  script("http", "forgets");
  BOOST_TEST(has(failure_of("echo"), "keeps forgetting its session"));
  BOOST_TEST(heard("\"initialize\"") == 2);
}

BOOST_AUTO_TEST_CASE(that_refuses_the_key_is_quoted_without_it) {
  script("http", "locked");
  settings.headers = {{"Authorization", "Bearer hunter2"}};
  BOOST_TEST(why_no_list() == "the MCP server 'box' did not start: it answered "
                              "with HTTP 401: bad key ***");
}

BOOST_AUTO_TEST_CASE(is_not_reached_with_an_unfit_header_or_url) {
  script("http");
  settings.headers = {{"X-Key", "a\r\nb"}};
  BOOST_TEST(has(why_no_list(), "a line break in the header X-Key"));
  stop();
  settings.url.erase(0, std::string_view{"http://"}.size());
  BOOST_TEST(has(why_no_list(), "does not begin with http://"));
  BOOST_TEST(!folder.holds("heard"));
}

BOOST_AUTO_TEST_CASE(that_breaks_or_hangs_up_is_not_sent_the_call_again) {
  script("http");
  BOOST_TEST(has(failure_of("break"), "HTTP 500: on fire"));
  BOOST_TEST(has(failure_of("hang_up"), "'box' gave no answer"));
  BOOST_TEST(call("echo").text == "ok");
  BOOST_TEST(heard("tools/call") == 3);
}

BOOST_AUTO_TEST_CASE(that_redirects_is_only_tried_with_a_final_slash) {
  script("http");
  const auto address = settings.url;
  settings.url = address + "/away";
  BOOST_TEST(has(why_no_list(), "HTTP 307, a redirect, which is not followed"));
  BOOST_TEST(!folder.holds("heard"));
  stop();
  settings.url = address + "/mcp?a=b";
  BOOST_TEST(call("echo").text == "ok");
}

BOOST_AUTO_TEST_CASE(cannot_hold_up_a_stop) {
  script("http", "clings");
  const auto held = begin_call("hold");
  BOOST_TEST(hears("hold"));
  stop();
  BOOST_TEST(hears("DELETE s1"));
  BOOST_TEST(!held.has_come());
}

BOOST_AUTO_TEST_SUITE_END()
