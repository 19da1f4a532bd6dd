#include <csignal>

#include "messages/text/text.hpp"
#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

struct bench_fixture : cli_fixture {
  value trials_of(words options) {
    options.insert(options.begin(), {"bench", "--json"});
    const auto ended = troupe(std::move(options));
    BOOST_REQUIRE_MESSAGE(ended.status == 0, ended.err);
    return field(parse_json(ended.out).value(), "trials");
  }
};

} // namespace

BOOST_AUTO_TEST_SUITE(the_benchmark)

// The benchmark makes ordinary calls. What it may leave behind depends only on
// where the workspace is, so there is one provider for each such place.
PROVIDER_TEST_CASE(it_measures_any_provider_and_leaves_nothing, bench_fixture,
                   representatives({"local", "inplace", "docker", "ssh",
                                    "remote", "adapter", "e2b"})) {
  folder.write("flow.yaml", flow("run: touch ran"));
  const auto trials =
      trials_of({"flow.yaml", "--mix", "command", "--mix", "read,write=3",
                 "--size", "40K", "--in-flight", "2", "--seconds", "0.01"});
  BOOST_TEST_REQUIRE(trials.size() == 2U);
  for (const auto& trial : trials) {
    BOOST_TEST(trial["calls"] >= 1);
    BOOST_TEST(trial["p50_us"] > 0);
    BOOST_TEST(trial["p50_us"] <= trial["p99_us"]);
    BOOST_TEST(trial["p99_us"] <= trial["p999_us"]);
  }
  BOOST_TEST(!holds_a_lease());
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator{folder.root})
    for (const char* leftover : {"/.troupe-bench", "/journal", "/ran", "/last"})
      BOOST_TEST(!has(entry.path().string(), leftover));
}

BOOST_FIXTURE_TEST_CASE(
    it_sweeps_each_mix_size_and_width_into_a_table_and_a_plot, bench_fixture) {
  const auto ended =
      troupe({"bench", "--size", "512, 2kib", "--in-flight", "1,4", "--seconds",
              "0.001", "--svg", "plot.svg", "--no-journal"});
  std::string work;
  for (const auto line : nonblank_lines(ended.out))
    work.append(line.substr(0, 20)).append("|");
  BOOST_TEST(work == "work       in flight|command            1|"
                     "command            4|read 512           1|"
                     "read 512           4|read 2K            1|"
                     "read 2K            4|write 512          1|"
                     "write 512          4|write 2K           1|"
                     "write 2K           4|",
             ended.err);
  start_program({"python3", "-c",
                 "import xml.etree.ElementTree as e; print(len(e.parse("
                 "'plot.svg').findall('{*}polyline')))"});
  BOOST_TEST(wait().out == "10\n");
}

BOOST_FIXTURE_TEST_CASE(
    at_a_fixed_rate_every_call_is_made_and_timed_from_when_due, bench_fixture) {
  // No sandbox keeps this rate, so the last call waits for all before it.
  const auto trial = trials_of({"--mix", "command", "--in-flight", "1",
                                "--rate", "100000", "--seconds", "0.001"})[0];
  BOOST_TEST(trial["calls"] == 100);
  BOOST_TEST(trial["p999_us"].get<double>() / 1e6 ==
                 trial["seconds"].get<double>() - 0.00099,
             boost::test_tools::tolerance(0.001));
}

BOOST_FIXTURE_TEST_CASE(a_wrong_result_fails_it_and_prints_no_figure,
                        bench_fixture) {
  const auto ended = troupe(
      {"bench", "--mix", "read", "--seconds", "60", "--beside",
       std::string{
           "1:until [ -f .troupe-bench-*/read ]; do :; done; echo wrong | tee "
           ".troupe-bench-*/read; sleep 600"}});
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(has(ended.err, "read_file gave a wrong result"), ended.err);
  BOOST_TEST(ended.out == "");
}

BOOST_FIXTURE_TEST_CASE(an_interrupt_releases_its_sandbox, bench_fixture) {
  start_program({TROUPE_PROGRAM, "bench", "--seconds", "600"});
  BOOST_TEST_REQUIRE(eventually([&] { return holds_a_lease(); }));
  ::kill(process, SIGINT);
  BOOST_TEST(wait().status == 130);
  BOOST_TEST(!holds_a_lease());
}

BOOST_FIXTURE_TEST_CASE(a_bad_option_is_named_and_nothing_starts,
                        bench_fixture) {
  for (const auto& [flag, given] : {std::pair{"--mix", "reads"},
                                    {"--mix", "read=0"},
                                    {"--mix", "read,read"},
                                    {"--size", "65M"},
                                    {"--size", "1G"},
                                    {"--size", "1,"},
                                    {"--in-flight", "0"},
                                    {"--in-flight", "1.5"},
                                    {"--rate", "0"},
                                    {"--seconds", "-1"},
                                    {"--beside", "yes"},
                                    {"--image", "alpine"}}) {
    const auto ended = troupe({"bench", flag, given});
    BOOST_TEST(ended.status == 2);
    BOOST_TEST(has(ended.err, flag), ended.err);
  }
  BOOST_TEST(has(troupe({"bench", "--svg", "no/plot.svg"}).err,
                 "cannot write no/plot.svg"));
  BOOST_TEST(!exists(state()));
}

BOOST_AUTO_TEST_SUITE_END()
