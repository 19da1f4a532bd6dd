#include <csignal>

#include <fmt/format.h>
#include <sys/stat.h>

#include "messages/text/text.hpp"
#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(the_mcp_server)

struct mcp_server_fixture : cli_fixture {
  void start_server(const words& options = {"--run-on=local"}) {
    ::mkfifo((folder.root / "requests").c_str(), 0600);
    requests = descriptor{
        ::open((folder.root / "requests").c_str(), O_RDWR | O_CLOEXEC)};
    words command{"sh", "-c", R"(exec "$0" mcp "$@" < requests)",
                  TROUPE_PROGRAM};
    command.insert(command.end(), options.begin(), options.end());
    start_program(command);
  }

  void send(const std::string& line) const {
    write_all(requests.get(), line + "\n");
  }

  value answer_to(const std::string& line) {
    send(line);
    std::size_t end = 0;
    BOOST_TEST_REQUIRE(eventually([&] {
      return (end = folder.read(".out").find('\n', taken)) != std::string::npos;
    }));
    const auto from = std::exchange(taken, end + 1);
    return parse_json(folder.read(".out").substr(from, end - from)).value();
  }

  static std::string request(const value& id, const char* method,
                             const value& parameters = value::object()) {
    return to_json({{"jsonrpc", "2.0"},
                    {"id", id},
                    {"method", method},
                    {"params", parameters}});
  }

  static std::string running(const value& id, const std::string& command) {
    return request(
        id, "tools/call",
        {{"name", "execute_command"}, {"arguments", {{"command", command}}}});
  }

  descriptor requests;
  std::size_t taken = 0;
};

BOOST_FIXTURE_TEST_CASE(the_official_sdk_drives_it_in_both_eras_of_the_protocol,
                        cli_fixture, *needs_mcp_sdk()) {
  const auto python = suite_variable("TROUPE_TEST_MCP_PYTHON");
  for (const auto& [mode, revision] :
       {std::pair{"auto", "2026-07-28"}, {"legacy", "2025-11-25"}}) {
    start_program({python, "-B",
                   std::string{TROUPE_SOURCE} + "/tests/support/mcp_client.py",
                   mode, TROUPE_PROGRAM, "mcp", "--run-on=local"});
    const auto ended = wait();
    BOOST_TEST(
        ended.out ==
            std::string{revision} +
                "\nexecute_command read_file write_file str_replace "
                "list_files grep glob start_process process view_image\nFalse "
                "é\nTrue Error (exit 3)\nTrue\nFalse\n",
        ended.out + ended.err);
    BOOST_TEST(!holds_a_lease());
  }
}

PROVIDER_TEST_CASE(
    its_sandbox_comes_with_the_first_call_and_goes_with_the_client,
    mcp_server_fixture, only("docker")) {
  start_server({"--run-on=docker", "--image", test_image});
  BOOST_TEST(
      answer_to(request(
          1, "initialize",
          {{"protocolVersion", "2024-11-05"}}))["result"]["protocolVersion"] ==
      "2024-11-05");
  answer_to(request(2, "tools/list"));
  BOOST_TEST(!holds_a_lease());
  const endless_sleep sleeper;
  send(running(3, "echo work > f; " + sleeper.command()));
  BOOST_TEST(eventually([&] { return sleeper.running() == 1; }));
  requests = {};
  BOOST_TEST(wait().status == 0);
  BOOST_TEST(sandboxes_left() == "");
  BOOST_TEST(folder.read(last_run() / "workspace/f") == "work\n");
}

BOOST_FIXTURE_TEST_CASE(each_fault_gets_its_error_and_the_server_goes_on,
                        mcp_server_fixture) {
  start_server();
  const endless_sleep sleeper;
  send(running("open", sleeper.command()));
  for (const auto& [line, code] : std::vector<std::pair<std::string, int>>{
           {"{not json", -32700},
           {"7", -32600},
           {"[]", -32600},
           {R"({"id": 1, "method": "ping"})", -32600},
           {request(nullptr, "ping"), -32600},
           {request("open", "ping"), -32600},
           {request(1, "resources/list"), -32601},
           {request(1, "tools/call", {{"name", "nothing"}}), -32602},
           {request(1, "tools/call", {{"name", "read_file"}, {"arguments", 1}}),
            -32602},
           {request(1, "tools/list", {{"cursor", "x"}}), -32602},
           {request(1, "tools/list",
                    {{"_meta",
                      {{"io.modelcontextprotocol/protocolVersion",
                        "1900-01-01"}}}}),
            -32022}})
    BOOST_TEST(answer_to(line)["error"]["code"] == code, line);
  BOOST_TEST(
      answer_to(request(
          1, "initialize",
          {{"protocolVersion", "1900-01-01"}}))["result"]["protocolVersion"] ==
      "2025-11-25");
  BOOST_TEST(
      answer_to("[" + running(1, "echo one") + "," + request(2, "ping") + "]")
          .size() == 2U);

  BOOST_TEST(eventually([&] { return sleeper.running() == 1; }));
  send(
      R"({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "open"}})");
  BOOST_TEST(eventually([&] { return sleeper.running() == 0; }));
  BOOST_TEST(answer_to(running("next", "true"))["id"] == "next");
  requests = {};
  // The request that was cancelled is never answered.
  BOOST_TEST(wait().out.size() == taken);
}

BOOST_FIXTURE_TEST_CASE(
    a_sandbox_that_cannot_start_is_an_error_for_the_call_and_ends_the_server,
    mcp_server_fixture) {
  folder.write(
      "box.yaml",
      "run_on: local\nsandbox: {setup: exit 7, tools: [execute_command]}");
  start_server({"box.yaml"});
  BOOST_TEST(answer_to(request(1, "tools/list"))["result"]["tools"].size() ==
             1U);
  BOOST_TEST(has(to_json(answer_to(running(2, "true"))["error"]),
                 "setup failed (exit 7)"));
  BOOST_TEST(wait().status == 1);
}

BOOST_FIXTURE_TEST_CASE(
    a_command_takes_input_a_folder_and_variables_and_gives_data,
    mcp_server_fixture) {
  variables["HOST_TOKEN"] = "f00dfeed4f9a1c77d2e8";
  folder.write("box.yaml",
               "{run_on: local, sandbox: {files: {d/f: x}, secrets: "
               "{TOKEN: '${HOST_TOKEN}'}}}");
  start_server({"box.yaml"});
  const auto result_of = [&](const value& arguments) {
    return answer_to(
               request(1, "tools/call",
                       {{"name", "execute_command"}, {"arguments", arguments}}))
        .at("result");
  };
  BOOST_TEST(
      to_json(result_of({{"command", "cat f -; echo $A $TOKEN >&2; exit 3"},
                         {"stdin", "in"},
                         {"cwd", "d"},
                         {"env", {{"A", "a"}}}})["structuredContent"]) ==
      R"({"exit_status":3,"stdout":"xin","stderr":"a ${HOST_TOKEN}\n",)"
      R"("stdout_truncated":false,"stderr_truncated":false,"timed_out":false})");
  const auto odd = result_of({{"command", "seq 100000"}, {"workdir", "d"}});
  BOOST_TEST(odd["structuredContent"]["stdout_truncated"] == true);
  BOOST_TEST(odd["isError"] == false);
  BOOST_TEST(has(to_json(odd["content"].back()), "ignored: workdir"));
  BOOST_TEST(result_of({{"command", "true"}, {"cwd", "/etc"}})["isError"] ==
             true);
  BOOST_TEST(result_of({{"command", "true"}, {"env", {"A=a"}}})["isError"] ==
             true);
}

BOOST_AUTO_TEST_SUITE_END()
