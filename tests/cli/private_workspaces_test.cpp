#include <csignal>

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(private_workspaces)

const provider_list forking_providers{
    "local", "inplace", "sandlock-user", "docker",    "docker-remote",
    "ssh",   "adapter", "e2b",           "kubernetes"};

struct private_workspace_fixture : cli_fixture {
  /// Gives a workflow that runs `before`, then each of `branches` in a private
  /// workspace, then `after`.
  std::string forked(const std::string& before, const words& branches,
                     const std::string& after,
                     const std::string& settings = "") const {
    auto each = value::array();
    for (const auto& command : branches)
      each.push_back({{"run", command}});
    return flow(
        fmt::format("run: {}, {{workspace: private, parallel: {}}}, run: {}",
                    to_json(before), to_json(each), to_json(after)),
        settings);
  }

  std::size_t folders_of_forks() {
    std::size_t count = 0;
    for (const auto& each :
         std::filesystem::directory_iterator{state() / "runs"})
      count += has(each.path().filename().string(), "-fork-") ? 1 : 0;
    return count;
  }
};

PROVIDER_TEST_CASE(branches_see_only_their_own_changes_and_all_are_merged,
                   private_workspace_fixture, forking_providers) {
  BOOST_TEST(
      output_of(forked(
          "seq 9 > text; mkdir -p old/deep; echo x > old/deep/f; echo y > "
          "doomed; ln -s text link",
          {"sed -i 1s/.*/first/ text; rm -r old; echo a > a; chmod +x text",
           "test ! -e a -a -e old/deep/f && sed -i 9s/.*/last/ text && rm "
           "doomed && ln -sf a link",
           "mkdir empty"},
          "echo $(cat text); echo $(ls); cat link; test -x text")) ==
      "first 2 3 4 5 6 7 8 last\na empty link text\na");
  BOOST_TEST(sandboxes_left() == "");
  BOOST_TEST(!holds_a_lease());
  BOOST_TEST(folders_of_forks() == 0U);
}

// The host orders the setup and the copy, by where the workspace is.
PROVIDER_TEST_CASE(setup_runs_for_a_branch_as_it_ran_for_the_first_sandbox,
                   private_workspace_fixture,
                   only("local", "inplace", "docker-remote")) {
  BOOST_TEST(output_of(forked("echo later >> made/log", {"cp made/log seen"},
                              "cat seen made/log",
                              "setup: mkdir made && echo setup >> made/log")) ==
             "setup\nlater\nsetup\nlater");
}

BOOST_FIXTURE_TEST_CASE(
    a_conflict_changes_nothing_keeps_every_version_and_can_be_mended,
    private_workspace_fixture) {
  const auto ended = run(forked(
      "echo 0 > f; echo 0 > g",
      {"echo 1 > f; touch new", "true", "echo 3 > f; rm g", "echo 4 >> g"},
      "cat f g; ls"));
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(has(ended.err, "conflict, so none was merged:\n  f (branches 1, "
                            "3)\n  g (branches 3, 4)\n"));
  BOOST_TEST(folder.read(last_run() / "workspace/f") == "0\n");
  BOOST_TEST(!exists(last_run() / "workspace/new"));
  const auto from = ended.err.find("files are in ") + 13;
  const std::filesystem::path fork =
      ended.err.substr(from, ended.err.find("/BRANCH") - from);
  BOOST_TEST(folder.read(fork / "base/f") + folder.read(fork / "1/changes/f") +
                 folder.read(fork / "3/changes/f") ==
             "0\n1\n3\n");
  folder.write(fork / "1/changes/f", "3\n");
  std::filesystem::remove(fork / "4/changes/g");
  folder.write(fork / "3/deleted", "");
  BOOST_TEST(troupe({"resume", "last"}).out == "3\n0\nf\ng\nnew\n");
}

BOOST_FIXTURE_TEST_CASE(what_git_would_call_a_conflict_is_one,
                        private_workspace_fixture) {
  const auto before =
      R"(seq 3 > t; printf 'a\0\n\n\n\nb' > bin; mkdir d; touch d/x)";
  for (const auto& [one, other, named] :
       {std::tuple{"sed -i 1s/1/a/ t", "sed -i 2s/2/b/ t", "t"},
        {"echo a > new", "echo b > new", "new"},
        {"sed -i s/a/A/ bin", "sed -i s/b/B/ bin", "bin"},
        {"touch n", "mkdir n; touch n/f", "n"},
        {"rm -r d; touch d", "touch d/y", "d"},
        {"touch d/y", "rm -r d; ln -s t d", "d"},
        {"ln -s a l", "ln -s b l", "l"}})
    BOOST_TEST(has(run(forked(before, {one, other}, "true")).err,
                   fmt::format("merged:\n  {} (branches ", named)));
}

BOOST_FIXTURE_TEST_CASE(what_git_would_merge_is_merged,
                        private_workspace_fixture) {
  const auto before =
      "echo a > p; echo b > q; touch -r p q; mkdir -m 700 d; touch d/x";
  for (const auto& [one, other, after, shown] :
       {std::tuple{"echo s > n; rm p", "echo s > n; rm p", "cat n; ls",
                   "s\nd\nn\nq"},
        {"rm -r d", "touch d/y", "ls d", "y"},
        {"touch d/y", "rm -r d", "ls d; stat -c %a d", "y\n700"},
        {"mv p t; mv q p; mv t q", "true", "cat p q", "b\na"},
        {"rm -r d; echo f > d", "rm q; mkdir q; touch q/z", "cat d; ls q",
         "f\nz"},
        {"rm -r *", "true", "ls", ""},
        {"touch 'a\nb' é", "chmod 750 d", "ls | wc -l; stat -c %a d",
         "6\n750"}})
    BOOST_TEST(output_of(forked(before, {one, other}, after)) == shown);
}

BOOST_FIXTURE_TEST_CASE(
    looking_with_git_and_building_ignored_files_is_no_conflict,
    private_workspace_fixture) {
  const auto ended = run(forked("git init -q; echo out > .gitignore; echo 1 > "
                                "a; echo 1 > b; git add .; sleep 1",
                                {"git status -s; echo 2 > a; echo first > out",
                                 "git status -s; echo second > out"},
                                "cat a out"));
  BOOST_TEST(ended.out == "2\nsecond\n", ended.err);
  BOOST_TEST(has(ended.err,
                 "the last branch's version was taken:   out (branches 1, 2)"));
}

BOOST_FIXTURE_TEST_CASE(a_step_beside_the_fan_out_is_merged_with_too,
                        private_workspace_fixture) {
  const auto go = (folder.root / "go").string();
  const auto beside = [&](const char* line) {
    return flow(fmt::format("run: seq 9 > f, parallel: [{{workspace: private, "
                            "parallel: [run: 'touch {0}; sed -i 1s/.*/in/ f; "
                            "while [ -e {0} ]; do sleep 0.01; done']}}, "
                            "run: 'until [ -e {0} ]; do sleep 0.01; done; sed "
                            "-i {1}s/.*/out/ f; rm {0}'], run: echo $(cat f)",
                            go, line));
  };
  BOOST_TEST(output_of(beside("9")) == "in 2 3 4 5 6 7 8 out");
  BOOST_TEST(has(run(beside("1")).err, "f (a step outside, and branch 1)"));
}

BOOST_FIXTURE_TEST_CASE(sandboxes_are_made_lazily_nest_and_are_held_to_a_limit,
                        private_workspace_fixture) {
  model.answer_in_order({says("no tool")});
  output_of(flow("{workspace: private, parallel: [action: a, action: b]}"),
            {"--events", "log"});
  BOOST_TEST(!has(folder.read("log"), "sandbox_changed"));
  BOOST_TEST(
      output_of(
          flow("{workspace: private, loop: {over: [a, b, c, d, e], parallel: "
               "true, max_workers: 2, steps: [run: 'mkdir {{item}}', "
               "{workspace: private, parallel: [run: 'ls > {{item}}/saw', run: "
               "'touch {{item}}/too']}]}}, run: echo $(cat */saw) $(ls e)"),
          {"--events", "log"}) == "a b c d e saw too");
  int live = 0;
  int most = 0;
  const auto log = folder.read("log");
  for (const auto line : nonblank_lines(log))
    if (has(line, "-fork-"))
      most = std::max(most, live += has(line, R"("state":"ready")")    ? 1
                                    : has(line, R"("state":"closed")") ? -1
                                                                       : 0);
  BOOST_TEST(most <= 2 * 3);
  BOOST_TEST(live == 0);
}

BOOST_FIXTURE_TEST_CASE(
    an_agent_in_a_branch_is_not_told_of_the_user_s_own_folder,
    private_workspace_fixture) {
  use("inplace");
  model.answer_in_order({says("fine")});
  output_of(flow("{workspace: private, parallel: [action: a]}"));
  BOOST_TEST(!has(to_json(model.requests().back().body), folder.root.string()));
}

const provider_list resumable_providers{"local", "inplace", "docker", "ssh"};

PROVIDER_TEST_CASE(a_resumed_run_repeats_no_branch_s_finished_work,
                   private_workspace_fixture, resumable_providers) {
  const endless_sleep sleeper;
  start(flow("run: echo 0 > base, {workspace: private, loop: {over: [a, b, c], "
             "steps: [run: 'echo once >> {{item}}', "
             "run: '[ {{item}} != b -o -e slept ] || { touch slept; " +
             sleeper.command() + "; }']}}, run: echo $(cat base a b c)"));
  BOOST_TEST_REQUIRE(eventually([&] { return sleeper.running() == 1; }));
  ::killpg(process, provider == "ssh" ? SIGTERM : SIGKILL);
  wait();
  const auto ended = troupe({"resume", "last"});
  BOOST_TEST(ended.out == "0 once once once\n", ended.err);
  BOOST_TEST(sleeper.running() == 0U);
  BOOST_TEST(sandboxes_left() == "");
  BOOST_TEST(folders_of_forks() == 0U);
}

BOOST_FIXTURE_TEST_CASE(
    nothing_is_merged_until_every_branch_has_succeeded_and_then_only_once,
    private_workspace_fixture) {
  const auto gate = [&](const char* name) {
    return "test -e " + (folder.root / name).string();
  };
  BOOST_TEST(
      run(flow("run: echo 0 > f, {workspace: private, on_failure: finish, "
               "parallel: [run: echo 1 >> f, run: 'echo x >> g; " +
               gate("one") + "']}, run: echo 2 >> f, run: " + gate("two") +
               ", run: echo $(cat f g)"))
          .status == 1);
  BOOST_TEST(folder.read(last_run() / "workspace/f") == "0\n");
  folder.write("one", "");
  BOOST_TEST(troupe({"resume", "last"}).status == 1);
  folder.write("two", "");
  BOOST_TEST(troupe({"resume", "last"}).out == "0 1 2 x x\n");
}

BOOST_FIXTURE_TEST_CASE(a_cancelled_branchs_finally_may_be_the_first_tool_call,
                        private_workspace_fixture) {
  model.answer_in_order({http_reply{.next = http_reply::then::goes_silent}});
  const auto ended =
      run(flow("run: echo seen > f, {workspace: private, timeout: 1, parallel: "
               "[{action: go, finally: [run: 'cp f " +
               (folder.root / "tidied").string() + "']}]}"));
  BOOST_TEST(has(ended.err, "passed its timeout"), ended.err);
  BOOST_TEST(folder.read("tidied") == "seen\n");
  BOOST_TEST(!holds_a_lease());
}

PROVIDER_TEST_CASE(a_branch_whose_files_were_lost_is_never_merged_as_empty,
                   private_workspace_fixture, only("ssh")) {
  const endless_sleep sleeper;
  const auto once = (folder.root / "once").string();
  start(flow("{workspace: private, loop: {over: [1], steps: [run: echo kept >> "
             "f, run: '! mkdir " +
             once + " || " + sleeper.command() + "']}}, run: cat f"));
  kill_when([&] { return sleeper.running() == 1; });
  const auto resumed = troupe({"resume", "last"});
  BOOST_TEST(resumed.out == "kept\n", resumed.err);
}

BOOST_AUTO_TEST_SUITE_END()
