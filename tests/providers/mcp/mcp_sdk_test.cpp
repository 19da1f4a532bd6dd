#include "tests/providers/mcp/mcp_fixture.hpp"
#include "tests/support/requirement.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

struct official : mcp_fixture {
  void check_the_list() {
    const auto listed = list();
    BOOST_TEST_REQUIRE(listed.has_value(), why_no_list());
    const auto& tools = **listed;
    BOOST_TEST_REQUIRE(tools.size() == 7U);
    BOOST_TEST(tools[0].name == "add");
    BOOST_TEST(tools[0].description == "Adds two numbers.");
    BOOST_TEST(to_json(field(tools[0].parameters, "required")) ==
               R"(["a","b"])");
    BOOST_TEST(tools[0].only_reads);
    BOOST_TEST(!tools[1].only_reads);
  }

  void check_calls() {
    std::vector<awaited<tool_result>> sums(100);
    for (std::size_t at = 0; at < sums.size(); ++at)
      sums[at] = begin_call("add", {{"a", at}, {"b", 1}});
    for (std::size_t at = 0; at < sums.size(); ++at)
      BOOST_TEST(sums[at].get().text == std::to_string(at + 1));
    BOOST_TEST(call("echo", {{"text", "é\n\"😀"}}).text == "é\n\"😀");
    BOOST_TEST(call("picture").text == "[image image/png, not shown]");
    BOOST_TEST(has(failure_of("refuse"), "not today"));
    BOOST_TEST(has(failure_of("nothing"), "nothing"));
    BOOST_TEST(has(failure_of("add", {{"a", "x"}}), "add"));
  }

  void check_withdrawal() {
    const auto waiting =
        begin_call("wait", {{"path", (folder.root / "state").string()}});
    BOOST_TEST(eventually([&] { return folder.read("state") == "waiting"; }));
    waiting.cancel();
    BOOST_TEST(eventually([&] { return folder.read("state") == "cancelled"; }));
    BOOST_TEST(!waiting.has_come());
  }

  std::string python = suite_variable("TROUPE_TEST_MCP_PYTHON");
  std::string program = TROUPE_SOURCE "/tests/support/mcp_server.py";
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(a_server_of_the_official_mcp_sdk, official)

BOOST_AUTO_TEST_CASE(lists_answers_pings_and_cancels_over_stdio,
                     *needs_mcp_sdk()) {
  settings.command = {python, program, "stdio"};
  check_the_list();
  check_calls();
  BOOST_TEST(call("ping_back").text == "pinged");
  check_withdrawal();
  stop();
}

BOOST_AUTO_TEST_CASE(lists_answers_and_cancels_over_http_in_events_and_in_json,
                     *needs_mcp_sdk()) {
  const auto address = listen({python, program, "http", folder.root / "port"});
  for (const char* path : {"/mcp", "/json/mcp"})
    BOOST_TEST_CONTEXT(path) {
      settings.url = address + path;
      check_the_list();
      check_calls();
      check_withdrawal();
      stop();
    }
}

BOOST_AUTO_TEST_SUITE_END()
