// The suite's own reports must tell a case that did not run from one that
// passed. Each case here runs a test program with no services.

#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

constexpr const char* case_on_all_providers =
    "commands/every_ending_gives_the_model_something_to_read/";

struct skipping_fixture : process_runner {
  process_result run_cases(const std::string& providers) {
    start_program(
        {std::filesystem::read_symlink("/proc/self/exe"),
         "--report_level=detailed", "--color_output=no",
         std::string{"--run_test="} + case_on_all_providers + providers});
    return wait();
  }

  static std::string report_line(const std::string& provider,
                                 const std::string& verdict) {
    return case_on_all_providers + provider + "\" " + verdict;
  }

  /// Gives N from the report's first "1 test case out of N passed".
  static int cases_counted(const std::string& report) {
    const std::string before = "  1 test case out of ";
    BOOST_TEST_REQUIRE(has(report, before));
    return std::stoi(report.substr(report.find(before) + before.size()));
  }

  process_result run_script(const std::string& name, const words& more = {}) {
    words command{TROUPE_SYSTEM_PYTHON, "-B", TROUPE_SOURCE "/tests/" + name,
                  TROUPE_PROGRAM};
    command.insert(command.end(), more.begin(), more.end());
    start_program(command);
    return wait();
  }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(skipping, skipping_fixture)

BOOST_AUTO_TEST_CASE(a_case_that_lacks_its_provider_is_skipped_with_a_reason) {
  const auto ended = run_cases("local,docker");
  BOOST_TEST(ended.status == 0);
  BOOST_TEST(has(ended.out, std::string{"SKIPPED "} + case_on_all_providers +
                                "docker: tests/with-services has started"));
  BOOST_TEST(has(ended.err, report_line("local", "has passed")));
  BOOST_TEST(has(ended.err, report_line("docker", "was skipped")));
}

BOOST_AUTO_TEST_CASE(in_ci_a_missing_provider_is_a_failure) {
  variables["CI"] = "true";
  const auto ended = run_cases("docker");
  BOOST_TEST(ended.status != 0);
  BOOST_TEST(has(ended.out, "CI=true, and tests/with-services has started"));
}

BOOST_AUTO_TEST_CASE(in_ci_a_missing_cluster_fails_only_if_it_was_asked_for) {
  variables["CI"] = "true";
  const auto ended = run_cases("local,kubernetes");
  BOOST_TEST(ended.status == 0);
  BOOST_TEST(has(ended.out, "kubernetes: TROUPE_TEST_CLUSTER is not set"));
  variables["TROUPE_TEST_PROVIDER"] = "kubernetes";
  BOOST_TEST(run_cases("kubernetes").status != 0);
}

BOOST_AUTO_TEST_CASE(shards_share_the_cases_and_count_only_their_own) {
  for (const auto& [shard, own] :
       {std::pair{"1/2", "local"}, {"2/2", "subprocess"}}) {
    variables.erase("TROUPE_TEST_SHARD");
    const auto in_all = cases_counted(run_cases(own).err);
    variables["TROUPE_TEST_SHARD"] = shard;
    const auto report = run_cases("local,subprocess").err;
    BOOST_TEST(has(report, report_line(own, "has passed")));
    BOOST_TEST(cases_counted(report) == in_all - 1);
  }
}

BOOST_AUTO_TEST_CASE(the_chaos_trial_exits_as_skipped_and_fails_in_ci) {
  BOOST_TEST(run_script("chaos.py").status == 77);
  variables["CI"] = "true";
  BOOST_TEST(run_script("chaos.py").status == 1);
}

BOOST_AUTO_TEST_CASE(each_case_for_a_browser_is_skipped_and_fails_in_ci) {
  const words two{"Page.test_markup_and_escapes_stay_text",
                  "Page.test_waiting_is_told_apart_from_working"};
  variables["PATH"] = folder.root;
  BOOST_TEST(has(run_script("report.py", two).err, "(skipped=2)"));
  variables["CI"] = "true";
  BOOST_TEST(run_script("report.py", two).status == 1);
}

BOOST_AUTO_TEST_SUITE_END()
