#include <regex>

#include "tests/runtime/api/application.hpp"

using namespace app;

namespace {

struct with_state : application {
  troupe::runtime runtime{[this] {
    auto options = settings();
    options.state_directory = folder.root / "state";
    return options;
  }()};
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(a_wide_job_in_cpp, with_state)

BOOST_AUTO_TEST_CASE(has_the_keys_of_a_file) {
  using troupe::run;
  const auto result = runtime.run(troupe::flow{
      .steps = {troupe::loop(
                    run("test {{item.0}} != 3 && mkdir -p d && echo {{item}}"),
                    {.over = {1, 2, 3, 4, 5},
                     .continue_on_failure = true,
                     .max_failures = "50%",
                     .results = folder.root / "out.jsonl",
                     .batch = 2}),
                troupe::parallel(
                    {run("echo $A {{b_output}} ${PWD##*/}; cat ../tidy", "",
                         {.cwd = "d", .env = {{"A", "{{loop_outputs}}"}}})
                         .with({.depends_on = {"b"}}),
                     run("exit 7").with(
                         {.name = "b",
                          .timeout = 60s,
                          .on_error = {run("echo {{error.exit}}")},
                          .finally = {run("echo t > tidy")}})})},
      .run_on = "local"});
  BOOST_TEST(output_of(result) == "[\"[1,2]\",null,\"[5]\"] 7 d\nt\n---\n7");
  BOOST_TEST(result.items.failed == 1U);
  BOOST_TEST(
      has(folder.read("out.jsonl"), R"("item":[3,4],"status":"failed")"));
}

BOOST_AUTO_TEST_CASE(has_the_keys_of_forks) {
  using troupe::run;
  const troupe::flow work{
      .steps = {troupe::loop(run("echo {{item}} > kept; echo 0"),
                             {.over = {2, 5, 3},
                              .private_workspaces = true,
                              .merge = troupe::merge_mode::best,
                              .score = "{{item}}"}),
                troupe::parallel(
                    {run("echo $A $(ls)")},
                    {.sandbox = troupe::provider{.env = {{"A", "own"}}}}),
                run("echo {{previous_output}} $(cat kept started stamp)")},
      .run_on =
          troupe::provider{.name = "local",
                           .setup = {"od -An -N8 -tx8 /dev/urandom > stamp"},
                           .start = {"echo up > started"},
                           .fork = troupe::fork_mode::copy,
                           .cache = true}};
  const auto first = output_of(runtime.run(work));
  BOOST_TEST(first.starts_with("own stamp started 5 up "), first);
  BOOST_TEST(output_of(runtime.run(work)) == first);
  BOOST_TEST(has(troupe::runtime{settings()}.run(work).error,
                 "needs the runtime to have a state_directory"));
  BOOST_TEST(
      has(runtime
              .run(troupe::flow{
                  .steps = {troupe::parallel(
                      {run("true")}, {.sandbox = troupe::provider{"docker"}})}})
              .error,
          "cannot name a provider"));
}

BOOST_AUTO_TEST_CASE(has_secrets_and_lists_of_hosts) {
  const auto show = troupe::tool::command(
      {.name = "show", .secrets = {{"A", "first-secret-1"}}}, "echo $A $B $C");
  const troupe::flow work{
      .steps = {troupe::run("echo $C {{api_key}} > log", "",
                            {.secrets = {{"C", "third-secret-3"}}}),
                troupe::task{.action = "show {}"},
                troupe::run(
                    "echo {{previous_output}} $https_proxy $(cat log)")},
      .run_on = troupe::provider{.name = "sandlock",
                                 .secrets = {{"B", "second-secret-2"}},
                                 .allowed_hosts = {"a.test"},
                                 .setup_hosts = {"b.test"}},
      .llm = model,
      .tools = {show}};
  const auto result = runtime.run(
      work, {},
      {.variables = {{"api_key", "fourth-secret-4"}}, .journal = true});
  BOOST_TEST(
      std::regex_match(
          output_of(result),
          std::regex{
              R"((\$\{\w+\}\s+){2}http://\S+ third-secret-3 fourth-secret-4)"}),
      result.output);
  BOOST_TEST(!has(folder.read("state/runs/" + result.id + "/journal.jsonl"),
                  "-secret-"));
  BOOST_TEST(has(fmt::format("{}", work), "only these hosts: b.test"));
  BOOST_TEST(
      has(runtime
              .run(troupe::flow{
                  .steps = {troupe::run("true")},
                  .run_on = troupe::provider{.name = "sandlock",
                                             .network = true,
                                             .allowed_hosts = {"a.test"}}})
              .error,
          "not both"));
}

BOOST_AUTO_TEST_CASE(waits_for_an_answer_and_keeps_its_limit) {
  const troupe::workflow work = troupe::flow{
      .steps = {troupe::approve("Go?"),
                troupe::loop(troupe::task{.action = "{{item}}"},
                             {.over = {"a", "b", "c"}, .parallel = true})},
      .llm = model};
  BOOST_TEST(has(runtime.run(work, {}, {.approve_later = true}).error,
                 "needs a journal"));
  const auto first = runtime.run(
      work, {}, {.journal = true, .limit = 2, .approve_later = true});
  BOOST_TEST_REQUIRE(to_string(first.status) == "waiting");
  BOOST_TEST(has(
      runtime.run(work, {}, {.resume = first.id, .answers = {{"typo", true}}})
          .error,
      "not waiting for 'typo'"));
  BOOST_TEST(output_of(runtime.run(
                 work, {},
                 {.resume = first.id,
                  .answers = {{first.waiting.at(0).id, true}}})) == "a;\nb;");

  const auto whole = runtime.run(
      work, {},
      {.approve = [](const auto&) { return true; }, .reuse = first.id});
  BOOST_TEST(output_of(whole) == "a;\nb;\nc;");
  BOOST_TEST(whole.replies_reused == 2U);
  BOOST_TEST(whole.usage.model_calls == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
