// These cases run programs that use the library, as their users would.

#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

struct embedding_fixture : cli_fixture {
  embedding_fixture() {
    variables["TMPDIR"] = folder.root / "tmp";
    create_directory(folder.root / "tmp");
  }

  std::string printed_by(const std::string& program) {
    start_program({TROUPE_BUILD "/" + program});
    const auto ended = wait();
    BOOST_TEST(ended.status == 0, ended.out);
    BOOST_TEST(ended.err == "");
    BOOST_TEST(is_empty(folder.root / "tmp"));
    BOOST_TEST(!exists(state()));
    return ended.out;
  }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(embedding, embedding_fixture)

PROVIDER_TEST_CASE(the_shortest_flow_hands_a_file_on_in_docker,
                   embedding_fixture, only("docker")) {
  engine({"tag", test_image, "python:3.12-slim"});
  model.answer_with([](const value& body) {
    if (text_field(field(body, "messages").back(), "role") == "tool")
      return says(last_message(body));
    return has(to_json(body), "Write /workspace")
               ? calls("write_file",
                       {{"path", "/workspace/data.txt"}, {"content", "data"}})
               : calls("execute_command",
                       {{"command", "cat data.txt; ls /.dockerenv"}});
  });
  BOOST_TEST(printed_by("examples/shortest") ==
             "data/.dockerenv\n\n---\ndata/.dockerenv\n\n");
  BOOST_TEST(engine({"ps", "-aq"}) == "");
  engine({"rmi", "python:3.12-slim"});
}

BOOST_AUTO_TEST_CASE(a_provider_of_three_calls_gets_every_tool) {
  BOOST_TEST(printed_by("examples/own_provider") == "MADE BY THREE CALLS\n");
}

BOOST_AUTO_TEST_CASE(
    the_service_streams_progress_shares_its_sandbox_and_cancels) {
  BOOST_TEST(printed_by("examples/service") ==
             "job 1: started 1:run\njob 1: shared\njob 2: started 1:run\njob "
             "2: cancelled\n"
             "job 3: started 1:run\njob 3: still shared\njob 4: shared\n\n");
}

BOOST_AUTO_TEST_CASE(each_snippet_of_the_manual_prints_what_it_says) {
  const auto promised = folder.read(TROUPE_BUILD "/snippets.expected");
  BOOST_TEST(promised.size() > 20U);
  BOOST_TEST(printed_by("snippets") == promised);
}

PROVIDER_TEST_CASE(a_killed_program_leaves_no_workspace_and_no_container,
                   embedding_fixture, only("docker")) {
  const endless_sleep sleeper;
  engine({"tag", test_image, "python:3.12-slim"});
  model.answer_in_order({calls(
      "execute_command", {{"command", "touch f; " + sleeper.command()}})});
  start_program({TROUPE_BUILD "/examples/shortest"});
  kill_when([&] { return sleeper.running() == 1; });
  BOOST_TEST(eventually([&] { return is_empty(folder.root / "tmp"); }));
  BOOST_TEST(engine({"ps", "-aq"}) == "");
  engine({"rmi", "python:3.12-slim"});
}

BOOST_AUTO_TEST_SUITE_END()
