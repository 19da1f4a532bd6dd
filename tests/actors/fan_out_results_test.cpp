#include <fmt/format.h>

#include "config/load.hpp"
#include "messages/text/text.hpp"
#include "runtime/planner.hpp"
#include "tests/actors/resuming.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

struct wide_job : resuming {
  /// Returns the records of a results file, in the order of their items.
  std::vector<value> records(const std::string& name = "out.jsonl") const {
    std::vector<value> all;
    const auto text = folder.read(name);
    for (const auto line : nonblank_lines(text))
      all.push_back(parse_json(line).value());
    std::ranges::sort(all, {}, [](const value& record) {
      return count_field(record, "index");
    });
    return all;
  }

  std::string column(const char* name) const {
    std::string all;
    for (const auto& record : records())
      all += to_text(record.at(name)) + ";";
    return all;
  }

  std::string counted() const {
    const auto& items = result.value().items;
    return fmt::format("{} {} {}", items.succeeded, items.failed,
                       items.skipped);
  }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(a_wide_job, wide_job)

BOOST_AUTO_TEST_CASE(has_a_record_for_each_item_whatever_its_fate) {
  model->replies = {says(R"({"n": 1})"), breaks(fault::refused)};
  BOOST_TEST(output_of(R"(steps:
  - {action: go, output_json: {type: object}, when: '{{item}} != c',
     loop: {over: [a, b, c], on_failure: continue, results: out.jsonl}}
  - run: '{{loop_outputs}}')") == R"([{"n":1},null,null])");
  BOOST_TEST(column("item") == "a;b;c;");
  BOOST_TEST(column("status") == "succeeded;failed;skipped;");
  BOOST_TEST(column("output") == R"({"n":1};null;null;)");
  BOOST_TEST(has(column("error"), "said no"));
  BOOST_TEST(records().at(0)["usage"]["total_tokens"] == 10);
  BOOST_TEST(counted() == "1 1 1");
}

BOOST_AUTO_TEST_CASE(writes_a_record_soon_after_its_item_ends) {
  start("steps: [{parallel: [run: a, {name: slow, run: hang}], results: "
        "out.jsonl}]");
  advance(5s);
  BOOST_TEST(column("output") == "a;");
  sandbox().finish("hang");
  settle();
  BOOST_TEST(column("item") == "run;slow;");
  BOOST_TEST(column("seconds") == "0.0;5.0;");
}

BOOST_AUTO_TEST_CASE(gives_an_item_with_no_reply_a_cost_of_zero) {
  output_of("steps: [{run: a, loop: {over: [a], results: out.jsonl}}]");
  BOOST_TEST(records().at(0)["usage"]["cost"] == 0);
}

BOOST_AUTO_TEST_CASE(keeps_the_records_of_a_step_that_fails) {
  error_of("steps: [{run: '{{item}}', loop: {over: [a, fail, c], results: "
           "out.jsonl}}]");
  BOOST_TEST(column("status") == "succeeded;failed;");
}

BOOST_AUTO_TEST_CASE(lets_no_text_of_a_table_become_a_formula) {
  output_of(R"(steps: [{run: '{{item}}', loop: {results: out.CSV,
    over: ['=1+1', ' @x', '-2+3', -4, 'a,"b"', "\tc", '＝d']}}])");
  const auto table = folder.read("out.CSV");
  BOOST_TEST(table.starts_with("\xEF\xBB\xBFindex,item,status,output,error,"));
  for (const char* row :
       {"0,\"'=1+1\",succeeded,\"'=1+1\",,", "1,\"' @x\"", "2,\"'-2+3\"",
        "3,-4,", R"(4,"a,""b""",)", "5,\"'\tc\"", "6,\"'＝d\""})
    BOOST_TEST(has(table, std::string{"\r\n"} + row));
}

BOOST_AUTO_TEST_CASE(names_a_broken_line_before_an_earlier_step_runs) {
  folder.write("in.jsonl", "1\n{bad\n");
  const auto loaded = config::load_flow(
      folder.write("flow.yaml", "steps: [action: first, {action: '{{item}}', "
                                "loop: {from_jsonl: in.jsonl}}]"),
      {.catalogue = services.catalogue, .launch_directory = folder.root});
  const auto planned = plan_run(loaded.flow, options, services);
  BOOST_TEST_REQUIRE(!planned.has_value());
  BOOST_TEST(has(planned.error().front().what, "line 2"));
}

BOOST_AUTO_TEST_CASE(refuses_results_that_would_replace_an_input) {
  folder.write("in.txt", "a\n");
  std::filesystem::create_symlink("in.txt", folder.root / "link");
  for (const char* steps :
       {"{run: x, loop: {from_file: in.txt, results: ./in.txt}}",
        "{run: x, loop: {from_file: in.txt, results: new/../in.txt}}",
        "{run: x, loop: {over: [1], results: both}, output_file: both}",
        "{run: x, skip_on_failure: true, loop: {from_file: '{{name}}', "
        "results: link}}",
        "{run: x, loop: {from_file: in.txt}}, {parallel: [run: y], results: "
        "in.txt}"}) {
    BOOST_TEST(has(error_of(fmt::format(
                       "{{variables: {{name: in.txt}}, steps: [{}]}}", steps)),
                   "also the job's input"));
    BOOST_TEST(folder.read("in.txt") == "a\n");
  }
}

BOOST_AUTO_TEST_CASE(
    fails_with_its_work_kept_if_its_results_cannot_be_written) {
  const auto* yaml =
      "steps: [{action: '{{item}}', loop: {over: [a, b], results: out.jsonl}}]";
  std::filesystem::create_symlink("/dev/full", folder.root / "out.jsonl");
  BOOST_TEST(
      has(error_of(yaml), "cannot write its results to out.jsonl: No space"));
  std::filesystem::remove(folder.root / "out.jsonl");
  stop_after();
  output_of(yaml);
  BOOST_TEST(column("output") == "a;b;");
  BOOST_TEST(model->requests.empty());
}

BOOST_AUTO_TEST_CASE(refuses_a_results_file_that_another_step_is_writing) {
  BOOST_TEST(has(error_of("steps: [parallel: [&a {parallel: [run: hang], "
                          "results: out.jsonl}, *a]]"),
                 "another step or run is writing it"));
}

BOOST_AUTO_TEST_CASE(drops_large_outputs_only_if_no_later_step_reads_them) {
  model->answer = [](const model_request&) {
    return says(std::string(600'000, 'x'));
  };
  const auto seen_after = [&](const char* later) {
    model->requests.clear();
    return output_of(
        fmt::format("steps: [{{name: wide, action: go, loop: {{over: [1, 2], "
                    "parallel: true, results: out.jsonl}}}}, {}]",
                    later));
  };
  BOOST_TEST(seen_after("") == "2 results are in out.jsonl");
  BOOST_TEST(records().at(1)["output"].get<std::string>().size() == 600'000U);
  for (const char* reader :
       {"action: sum", "{run: x, when: 'false'}, action: sum",
        "run: x, action: '{{loop_outputs}}'",
        "run: x, {action: sum, context: [wide]}"}) {
    seen_after(reader);
    BOOST_TEST(model->prompt(2).size() > 1'200'000U, reader);
  }
}

BOOST_AUTO_TEST_CASE(stops_once_more_items_have_failed_than_it_allows) {
  for (const char* limit : {"1", "'39%'"}) {
    BOOST_TEST(
        has(error_of(fmt::format("steps: [{{run: '{{{{item}}}}', loop: {{over: "
                                 "[fail, a, fail, b, c], max_failures: {}}}}}]",
                                 limit)),
            "failed in 2 of its 5 branches, and was stopped"));
    BOOST_TEST(counted() == "1 2 0");
  }
  BOOST_TEST(output_of("steps: [{run: '{{item}}', loop: {over: [fail, a, fail, "
                       "b, c], max_failures: 40%}}]") == "a\nb\nc");
}

BOOST_AUTO_TEST_CASE(fails_if_every_item_does_and_a_resume_tries_them_again) {
  const auto* yaml = "steps: [{action: '{{item}}', loop: {over: [a, b], "
                     "on_failure: continue, results: out.jsonl}}]";
  model->replies = {breaks(fault::refused), breaks(fault::refused)};
  BOOST_TEST(has(error_of(yaml), "failed in 2 of its 2"));
  stop_after();
  BOOST_TEST(output_of(yaml) == "a\nb");
  BOOST_TEST(column("status") == "succeeded;succeeded;");
}

BOOST_AUTO_TEST_CASE(has_each_index_once_wherever_it_was_cut) {
  const auto* yaml = R"(steps:
  - {action: '{{item}}', loop: {over: [a, bad, c], parallel: true, on_failure: continue, results: out.jsonl}}
  - run: '{{loop_outputs}}')";
  model->answer = [](const model_request& request) {
    const auto prompt = joined_text(request.messages.back().content);
    return prompt == "bad" ? breaks(fault::refused) : says(prompt);
  };
  const auto undisturbed = output_of(yaml);
  const auto expected = records();
  const auto whole = events->all;
  for (std::size_t cut = 0; cut <= whole.size(); ++cut) {
    BOOST_TEST_INFO_SCOPE("cut after event " << cut);
    events->all = whole;
    stop_after(cut);
    shuffle.emplace(cut);
    BOOST_TEST(output_of(yaml) == undisturbed);
    BOOST_TEST(records() == expected);
    BOOST_TEST(counted() == "2 1 0");
  }
  BOOST_TEST(model->requests.empty());
}

BOOST_AUTO_TEST_CASE(takes_its_first_items_in_batches) {
  const auto* yaml =
      R"(steps: [loop: {over: [1, 2, 3, 4, 5], batch: 2, var_name: some,
    steps: [{run: '{{some}} {{item}}', loop: {over: [a, b, c, d]}}, run: '{{some}} {{loop_outputs.3}}']}])";
  BOOST_TEST(output_of(yaml) == "[1,2] [1,2] d\n[3,4] [3,4] d\n[5] [5] d");
  options.item_limit = 3;
  BOOST_TEST(output_of(yaml) == "[1,2] [1,2] d\n[3] [3] d");
  BOOST_TEST(has(warnings().back(), "the first 3 of its 5"));
}

BOOST_AUTO_TEST_CASE(starts_a_branch_when_those_it_depends_on_have_ended) {
  start(R"(steps: [parallel: [
    {name: c, action: '{{a_output}} {{previous_output}}', depends_on: [b]},
    {name: b, run: hang, depends_on: a}, {name: a, run: first}, run: free]])");
  BOOST_TEST(sandbox().started == (texts{"first", "free", "hang"}));
  BOOST_TEST(model->requests.empty());
  sandbox().finish("hang");
  settle();
  BOOST_TEST(result.value().output ==
             "first hang\n---\nhang\n---\nfirst\n---\nfree");
}

BOOST_AUTO_TEST_CASE(skips_what_depends_on_a_failed_branch) {
  BOOST_TEST(
      output_of(
          R"(steps: [{on_failure: continue, results: out.jsonl, parallel: [
    {name: a, run: fail}, {name: b, run: x, depends_on: a}, {run: y, depends_on: b}, run: z]}])") ==
      "z");
  BOOST_TEST(column("status") == "failed;skipped;skipped;succeeded;");
  BOOST_TEST(records().at(2)["error"] == "it depends on 'a', which failed");
}

BOOST_AUTO_TEST_SUITE_END()
