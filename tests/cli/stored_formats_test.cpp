// What earlier releases stored must open in every later one. The files in
// tests/stored are never made again: a new format version gets a new folder.

#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

namespace fs = std::filesystem;

const fs::path version_1 = TROUPE_SOURCE "/tests/stored/v1";

struct stored_v1_fixture : cli_fixture {
  stored_v1_fixture() {
    fs::copy(version_1, state(), fs::copy_options::recursive);
  }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(format_version_1, stored_v1_fixture)

BOOST_AUTO_TEST_CASE(a_killed_run_is_listed_and_resumes) {
  BOOST_TEST(has(troupe({"runs", "--json"}).out, R"("status":"interrupted")"));
  model.answer_in_order({calls("read_file", {{"path", "log"}}), says("done")});
  const auto ended = troupe({"resume", "last", "--json"});
  BOOST_TEST(has(ended.out, R"("output":"done")"));
  BOOST_TEST(has(ended.out, R"("model_calls":6)"));
  BOOST_TEST(has(ended.err, "3:slow: this step was interrupted"));
  const auto asked = model.requests();
  BOOST_TEST(asked.size() == 2U);
  const auto log =
      folder.read(version_1 / "runs" / last_run().filename() / "workspace/log");
  BOOST_TEST(last_message(asked.back().body) == log);
  // The agent still remembers its first prompt, and the uuid in it.
  BOOST_TEST(has(to_json(asked.front().body),
                 "echo " + log.substr(0, log.find('\n'))));
  BOOST_TEST(!holds_a_lease());
}

BOOST_AUTO_TEST_CASE(a_lease_is_listed_and_can_be_stopped) {
  const auto listed = parse_json(troupe({"ps", "--json"}).out).value().at(0);
  BOOST_TEST(text_field(listed, "provider") == "local");
  BOOST_TEST(text_field(listed, "state") == "elsewhere");
  BOOST_TEST(troupe({"gc", "--older-than", "0"}).out == "");
  BOOST_TEST(troupe({"stop", last_run().filename()}).status == 0);
  BOOST_TEST(!holds_a_lease());
}

BOOST_AUTO_TEST_CASE(a_recording_replays) {
  const auto ended = run(folder.read(version_1 / "flow.yaml") +
                             "sandbox: {files: {slept: ''}}",
                         {"--replay", version_1 / "recording.jsonl"});
  BOOST_TEST(ended.out.starts_with("a 5a671017-"));
  BOOST_TEST(ended.out == folder.read(last_run() / "workspace/log"));
  BOOST_TEST(!has(ended.err, "warning"));
  BOOST_TEST(model.requests().empty());
}

BOOST_AUTO_TEST_SUITE_END()
