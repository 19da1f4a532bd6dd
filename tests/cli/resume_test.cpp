#include <csignal>
#include <fstream>

#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

namespace fs = std::filesystem;

const provider_list providers_that_keep_files{
    "local",  "local-bare", "inplace", "sandlock-user",
    "docker", "podman",     "remote"};

/// The host decides whether a run can resume. It needs only to know that the
/// workspace is elsewhere, and to fetch it from a guest or the shell adapter.
const auto far_providers =
    representatives({"docker-remote", "ssh", "adapter", "e2b"});

struct resume_fixture : cli_fixture {
  /// Gives steps that write a file, and then sleep the first time that they
  /// run.
  std::string steps() const {
    return "run: echo once >> log, {name: slow, run: '[ -e slept ] || { touch "
           "slept; " +
           sleeper.command() + "; }'}, run: cat log";
  }

  void kill_in_its_sleep() {
    kill_when([&] { return sleeper.running() == 1; });
  }

  std::string resumed_output(words options = {}) {
    options.insert(options.begin(), {"resume", "last"});
    const auto ended = troupe(options);
    BOOST_TEST_REQUIRE(ended.status == 0, ended.err);
    return ended.out;
  }

  /// Makes a run that fails at its second request and would succeed if resumed.
  /// Gives the path of its journal.
  fs::path failed_run(const std::string& keys = "") {
    model.answer_in_order({says("one"), {400, "no"}, says("two")});
    BOOST_TEST(
        run(keys + flow("run: echo x > f, action: a, action: b")).status == 1);
    return last_run() / "journal.jsonl";
  }

  endless_sleep sleeper;
};

} // namespace

BOOST_AUTO_TEST_SUITE(resume)

PROVIDER_TEST_CASE(a_killed_run_goes_on_with_its_files, resume_fixture,
                   providers_that_keep_files) {
  start(flow(steps() + ", {run: 'echo {{previous_output}} $(wc -l < setups)'}",
             "setup: echo >> setups"));
  kill_in_its_sleep();
  fs::remove(folder.root / "flow.yaml");
  const auto ended = troupe({"resume", "last"});
  BOOST_TEST(ended.out == "once 2\n");
  BOOST_TEST(has(ended.err, "2:slow: this step was interrupted"));
  BOOST_TEST(sleeper.running() == 0U);
  BOOST_TEST(!holds_a_lease());
  BOOST_TEST(sandboxes_left() == "");
}

PROVIDER_TEST_CASE(a_far_workspace_comes_back_only_if_it_was_saved,
                   resume_fixture, far_providers, not_live()) {
  start(flow(steps()));
  BOOST_TEST(eventually([&] { return sleeper.running() == 1; }));
  ::kill(process, SIGTERM);
  BOOST_TEST(
      has(wait().err, "troupe resume " + last_run().filename().string()));
  BOOST_TEST(resumed_output() == "once\n");

  start(flow(steps()));
  kill_when([&] {
    return sleeper.running() == 1 && exists(last_run() / "workspace/log") &&
           !exists(last_run() / "saving");
  });
  // Release 0.1.0 made no saves.
  fs::rename(last_run() / "saved", last_run() / "aside");
  const auto refused = troupe({"resume", "last"});
  BOOST_TEST(refused.status == 2);
  BOOST_TEST(has(refused.err, "before its changes were copied back"));
  BOOST_TEST(eventually([&] { return sleeper.running() == 0; }));
  fs::rename(last_run() / "aside", last_run() / "saved");
  // With this file the second step does not sleep again.
  folder.write(last_run() / "workspace/slept", "");
  BOOST_TEST(resumed_output() == "once\n");
}

PROVIDER_TEST_CASE(a_workdir_outlives_a_kill_and_is_not_seeded_again,
                   resume_fixture, only("ssh")) {
  const auto yaml = flow(steps(), "files: {log: \"seed\\n\"}, workdir: " +
                                      (folder.root / "far").string());
  start(yaml);
  kill_in_its_sleep();
  fs::rename(folder.root / "far", folder.root / "moved");
  BOOST_TEST(has(troupe({"resume", "last"}).err, "the workdir is gone"));
  fs::rename(folder.root / "moved", folder.root / "far");
  BOOST_TEST(resumed_output() == "seed\nonce\n");
}

BOOST_FIXTURE_TEST_CASE(it_never_goes_on_in_an_empty_workspace,
                        resume_fixture) {
  fs::remove_all(failed_run().parent_path() / "workspace");
  const auto refused = troupe({"resume", "last"});
  BOOST_TEST(refused.status == 2);
  BOOST_TEST(has(refused.err, "workspace, is gone"));
  BOOST_TEST(model.requests().size() == 2U);
}

BOOST_FIXTURE_TEST_CASE(it_keeps_its_settings_from_any_directory,
                        resume_fixture) {
  folder.write("project/f", "seeded");
  folder.write("inner.yaml", "steps: [action: '{{v}} {{input}}']");
  folder.write(".config/troupe/config.yaml", "llm: configured");
  model.answer_in_order({{400, "no"}, says("fine")});
  run("steps: [run: x=1, {include: {recipe: inner, input: '{{input}}'}}, {run: "
      "cat f, output_file: out}]\n"
      "sandbox: {seed_from: project}",
      {"given", "--var", "v=value", "--run-on", "local"});
  for (const auto* name : {"project", "inner.yaml", ".config", "flow.yaml"})
    fs::remove_all(folder.root / name);
  variables["MODEL_NAME"] = "later";
  variables["OPENAI_API_KEY"] = "";
  variables.erase("OPENAI_BASE_URL");
  BOOST_TEST(troupe_meanwhile({"resume", "last"}).out == "seeded\n");
  BOOST_TEST(folder.read("out") == "seeded");
  BOOST_TEST(to_json(model.requests().at(1).body) ==
             to_json(model.requests().at(0).body));
}

BOOST_FIXTURE_TEST_CASE(a_new_budget_holds_for_later_resumes_too,
                        resume_fixture) {
  model.answer_in_order({says("a"), says("b"), {400, "no"}, says("c")});
  BOOST_TEST(run("steps: [action: a, action: b, action: c]",
                 {"--max-tokens-total", "10"})
                 .status == 1);
  BOOST_TEST(has(troupe({"resume", "last"}).err, "budget is spent"));
  BOOST_TEST(has(troupe({"resume", "last", "--max-tokens-total", "100"}).err,
                 "HTTP 400"));
  BOOST_TEST(has(resumed_output({"--json"}), R"("total_tokens":30)"));
  BOOST_TEST(resumed_output() == "c\n");
  BOOST_TEST(model.requests().size() == 4U);
}

BOOST_FIXTURE_TEST_CASE(output_that_is_not_text_survives_the_journal,
                        resume_fixture) {
  model.answer_in_order({{400, "no"}, says("ok")});
  run(flow("{name: raw, run: \"printf 'caf\\\\351'\"}, action: a, run: 'printf "
           "%s {{raw_output}}'"));
  BOOST_TEST(resumed_output() == "caf\xE9\n");
}

BOOST_FIXTURE_TEST_CASE(a_key_in_the_file_is_fetched_from_it_again,
                        resume_fixture) {
  failed_run("llm: {model: m, api_key: written-key-3}\n");
  BOOST_TEST(!state_holds("written-key-3"));
  resumed_output();
  BOOST_TEST(has(model.requests().back().head, "Bearer written-key-3"));
}

BOOST_FIXTURE_TEST_CASE(a_torn_last_line_is_tolerated, resume_fixture) {
  std::ofstream{failed_run(), std::ios::app} << R"({"v":1,"time":17)";
  BOOST_TEST(has(troupe({"runs"}).out, "interrupted"));
  BOOST_TEST(resumed_output() == "two\n");
  BOOST_TEST(resumed_output() == "two\n");
  BOOST_TEST(has(troupe({"runs"}).out, "succeeded"));
}

BOOST_FIXTURE_TEST_CASE(damage_or_a_newer_format_is_refused_and_left_untouched,
                        resume_fixture) {
  const auto journal = failed_run();
  const auto whole = folder.read(journal);
  for (const auto& [from, to, words] :
       {std::array<std::string, 3>{"\"one\"", "\"won\"", "is damaged"},
        {"\"v\":1", "\"v\":2", "needs a newer troupe"}}) {
    auto changed = whole;
    folder.write(journal, changed.replace(changed.find(from), from.size(), to));
    const auto refused = troupe({"resume", "last"});
    BOOST_TEST(refused.status == 2);
    BOOST_TEST(has(refused.err, journal.string()));
    BOOST_TEST(has(refused.err, words));
    BOOST_TEST(folder.read(journal) == changed);
  }
}

BOOST_FIXTURE_TEST_CASE(a_run_that_is_running_cannot_be_resumed,
                        resume_fixture) {
  start(flow("run: " + sleeper.command()));
  kill_in_its_sleep();
  BOOST_TEST(eventually([&] { return sleeper.running() == 0; }));
  start_program({TROUPE_PROGRAM, "resume", "last"});
  BOOST_TEST(eventually([&] { return sleeper.running() == 1; }));
  const auto second = troupe_meanwhile({"resume", "last"});
  BOOST_TEST(second.status == 2);
  BOOST_TEST(has(second.err, "it is already running"));
  BOOST_TEST(has(troupe_meanwhile({"runs"}).out, "running"));
  BOOST_TEST(sleeper.running() == 1U);
}

BOOST_FIXTURE_TEST_CASE(a_run_that_does_not_exist_is_named, resume_fixture) {
  BOOST_TEST(has(troupe({"resume", "last"}).err, "there has been no run yet"));
  for (const auto* name : {"..", "20200101-000000-00000000"})
    BOOST_TEST(has(troupe({"resume", name}).err, "there is no run named"));
}

BOOST_FIXTURE_TEST_CASE(a_state_folder_that_cannot_be_written_starts_nothing,
                        resume_fixture) {
  variables["TROUPE_HOME"] = folder.write("file", "") / "state";
  const auto ended = run(flow("action: a"));
  BOOST_TEST(ended.status == 2);
  BOOST_TEST(has(ended.err, "set TROUPE_HOME"));
  BOOST_TEST(model.requests().empty());
}

BOOST_FIXTURE_TEST_CASE(a_full_disk_ends_the_run_and_releases_its_sandbox,
                        resume_fixture, *needs_services()) {
  create_directory(state());
  const auto mount = [&](const char* options) {
    start_program({"mount", "-t", "tmpfs", "-o", options, "none", state()});
    BOOST_TEST_REQUIRE(wait().status == 0);
  };
  mount("size=256k");
  const auto ended = run(flow("run: " + sleeper.command() +
                              " & seq 100000, run: echo after | tee f"));
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(has(ended.err, "error: cannot write the journal"));
  BOOST_TEST(has(ended.err, "No space left"));
  BOOST_TEST(sleeper.running() == 0U);
  BOOST_TEST(!holds_a_lease());
  BOOST_TEST(!exists(last_run() / "workspace/f"));
  mount("remount,size=16m");
  BOOST_TEST(resumed_output() == "after\n");
  start_program({"umount", state()});
  wait();
}

BOOST_FIXTURE_TEST_CASE(
    a_value_that_was_taken_for_a_key_is_never_swapped_for_another,
    resume_fixture) {
  model.answer_in_order({{400, "no"}, says("ok")});
  run(flow("action: a, run: echo canary-2 hunter2hunter2 $URL",
           "env: {DB_PASSWORD: hunter2hunter2, URL: 'pg://u:pw12345678x@h'}"));
  BOOST_TEST(!state_holds("pw12345678x"));
  variables["DEPLOY_TOKEN"] = "canary-3";
  BOOST_TEST(
      has(troupe({"resume", "last"}).err, "held the value of DEPLOY_TOKEN"));
  variables["DEPLOY_TOKEN"] = "canary-2";
  BOOST_TEST(resumed_output() ==
             "canary-2 hunter2hunter2 pg://u:pw12345678x@h\n");
}

BOOST_FIXTURE_TEST_CASE(it_collects_even_if_it_needs_no_sandbox,
                        resume_fixture) {
  model.answer_in_order({{.next = http_reply::then::goes_silent}, says("ok")});
  start(flow("run: echo hi > out.txt, action: a", "collect: ['*.txt']"));
  kill_when([&] { return model.requests().size() == 1; });
  BOOST_TEST(has(troupe({"resume", "last"}).err, "\nworkspace /"));
  BOOST_TEST(folder.read("artifacts/out.txt") == "hi\n");
}

BOOST_FIXTURE_TEST_CASE(runs_are_listed_newest_first, resume_fixture) {
  for (int count = 0; count < 4; ++count) {
    output_of("steps: [action: a]");
    BOOST_TEST(
        text_field(parse_json(troupe({"runs", "--json"}).out).value().at(0),
                   "run") == last_run().filename().string());
  }
}

BOOST_AUTO_TEST_SUITE_END()
