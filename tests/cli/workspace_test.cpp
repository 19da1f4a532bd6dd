#include <csignal>

#include "tests/cli/cli_fixture.hpp"
#include "tests/cli/pseudo_terminal.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(the_workspace)

namespace {

namespace fs = std::filesystem;

/// These are all the ways in which files travel. `inplace` and `remote` refuse
/// to be seeded.
const auto seedable_providers =
    hosted_and({"local", "sandlock-user", "docker", "docker-remote", "podman",
                "ssh", "adapter", "kubernetes"});

} // namespace

PROVIDER_TEST_CASE(
    a_project_goes_in_and_its_changes_come_out_as_a_patch_even_after_a_failure,
    cli_fixture, seedable_providers) {
  for (const auto* name : {"kept", "edited", "removed", "d/moved", "it's\nodd",
                           "skip.o", "build/x", ".git/HEAD"})
    folder.write(std::string{"repo/"} + name, "one\n");
  folder.write("repo/.gitignore", "*.o\nbuild/\n");
  folder.write("repo/logo", std::string{"\0a", 2});
  folder.write("repo/large", times(150'000, "0123456\n"));
  fs::permissions(folder.write("repo/tool", "#!/bin/sh\necho ran\n"),
                  fs::perms{0755});
  fs::create_symlink("kept", folder.root / "repo/link");
  fs::copy(folder.root / "repo", folder.root / "original",
           fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  const auto ended = run(flow(
      R"(run: 'mkdir out; { ./tool; readlink link; cat TASK .git/HEAD given; wc -c < large; ls -d skip.o build || :; } > out/seen',
         run: 'echo two > edited; rm -r removed d; echo file > d; chmod +x kept logo; printf "\0\1" > bin; ln -s /etc out/etc;
               touch new.o; echo end >> large; exit 1')",
      "seed_from: repo, files: {TASK: \"task\\n\"}, setup: [echo set up > "
      "given], collect: ['out/*']"));
  BOOST_TEST(has(ended.err, "step 2:run failed"));
  BOOST_TEST(folder.read("artifacts/out/seen") ==
             "ran\nkept\ntask\none\nset up\n1200000\n");
  BOOST_TEST(fs::read_symlink(folder.root / "artifacts/out/etc") == "/etc");
  BOOST_TEST(folder.read("repo/edited") == "one\n");

  folder.write("repo/edited", "changed since\n");
  folder.write("patch", troupe({"diff", "last"}).out);
  start_program(
      {"sh", "-c",
       "cd original && rm -r .git && git apply ../patch && test -x kept"});
  const auto applied = wait();
  BOOST_TEST(applied.status == 0, applied.err);
  BOOST_TEST(folder.read("original/edited") == "two\n");
  BOOST_TEST(folder.read("original/d") == "file\n");
  BOOST_TEST(folder.read("original/bin") == std::string("\0\1", 2));
  BOOST_TEST(folder.read("original/large").size() == 1'200'004U);
  BOOST_TEST((!folder.holds("original/removed") &&
              !folder.holds("original/new.o") &&
              !folder.holds("original/TASK")));
}

PROVIDER_TEST_CASE(a_workspace_that_did_not_change_is_not_kept, cli_fixture,
                   transfer_mechanisms) {
  folder.write("repo/a", "text");
  BOOST_TEST(output_of(flow("run: cat a", "seed_from: repo")) == "text");
  BOOST_TEST(kept_nothing());
  BOOST_TEST(troupe({"diff", "last"}).status == 0);
}

PROVIDER_TEST_CASE(work_is_kept_after_a_signal, cli_fixture,
                   transfer_mechanisms, not_live()) {
  const endless_sleep sleeper;
  start(flow("run: echo work > f; " + sleeper.command()), {"--collect", "f"});
  BOOST_TEST(eventually([&] { return sleeper.running() == 1; }));
  ::kill(process, SIGINT);
  BOOST_TEST(wait().status == 130);
  BOOST_TEST(folder.read("artifacts/f") == "work\n");
}

PROVIDER_TEST_CASE(the_bridge_reaches_the_project_and_nothing_else, cli_fixture,
                   transfer_mechanisms) {
  folder.write("project/src/a", "from the host");
  folder.write("secret", "private");
  fs::create_directory_symlink(folder.root, folder.root / "project/up");
  const auto at = [](const char* tool, const char* path) {
    return std::pair<std::string, value>{tool, {{"path", path}}};
  };
  const auto shown = results_of(
      {at("list_host_files", "."), at("copy_from_host", "src"),
       sh("cat src/a; echo back > src/b"),
       at("copy_to_host", "/workspace/src/b"),
       at("copy_from_host", "../secret"), at("copy_from_host", "up/secret"),
       at("list_host_files", "/"), at("copy_to_host", "../x")},
      "project: project");
  BOOST_TEST(shown[0] == "src/\nup");
  BOOST_TEST(shown[2] == "from the host");
  BOOST_TEST(folder.read("artifacts/src/b") == "back\n");
  BOOST_TEST(!folder.holds("project/src/b"));
  for (std::size_t refused = 4; refused < shown.size(); ++refused)
    BOOST_TEST(shown[refused].starts_with("Error"), shown[refused]);
}

BOOST_FIXTURE_TEST_CASE(
    nothing_is_collected_through_a_link_that_an_earlier_run_left, cli_fixture) {
  fs::create_directory(folder.root / "victim");
  output_of(flow("run: ln -s " + (folder.root / "victim").string() + " out",
                 "collect: [out]"));
  const auto ended =
      run(flow("run: mkdir out; touch out/f", "collect: [out/f, 'none*']"));
  BOOST_TEST(fs::is_empty(folder.root / "victim"));
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(has(ended.err, "cannot collect"));
  BOOST_TEST(has(ended.err, "nothing matches 'none*'"));
}

BOOST_FIXTURE_TEST_CASE(
    a_setup_that_fails_says_why_and_one_that_hangs_can_be_interrupted,
    cli_fixture) {
  const auto ended =
      run(flow("run: touch ran", "setup: ['echo no such thing >&2; exit 4']"));
  BOOST_TEST(has(
      ended.err,
      "setup failed (exit 4): echo no such thing >&2; exit 4\nno such thing"));
  const endless_sleep sleeper;
  start(flow("run: x", "setup: " + sleeper.command()));
  BOOST_TEST(eventually([&] { return sleeper.running() == 1; }));
  ::kill(process, SIGTERM);
  BOOST_TEST(wait().status == 143);
  BOOST_TEST(sleeper.running() == 0U);
}

PROVIDER_TEST_CASE(
    python_packages_come_from_an_index_and_stay_out_of_the_workspace,
    cli_fixture, only("sandlock"), needs_services()) {
  BOOST_TEST(output_of(flow("run: python3 -c 'import greeting'; ls",
                            "network: true, packages: {pip: [greeting]}, "
                            "env: {PIP_INDEX_URL: 'http://127.0.0.1:5001', "
                            "PIP_CONFIG_FILE: /dev/null}")) == "installed");
}

PROVIDER_TEST_CASE(apt_and_npm_are_given_their_packages_as_single_words,
                   cli_fixture, only("docker")) {
  for (const auto* tool : {"repo/bin/apt-get", "repo/bin/npm"})
    fs::permissions(
        folder.write(
            tool, "#!/bin/sh\nfor last; do :; done; echo \"$1 $last\" >> log"),
        fs::perms{0755});
  BOOST_TEST(
      output_of(flow("run: cat log",
                     "seed_from: repo, env: {PATH: '/workspace/bin:/bin'}, "
                     "packages: {apt: ['a; b'], npm: ['c@>=1']}")) ==
      "update -qq\ninstall a; b\ninstall c@>=1");
}

BOOST_FIXTURE_TEST_CASE(a_full_disk_is_reported_as_that, cli_fixture,
                        *needs_services()) {
  // The workspace gets a disk apart from the journal's, since a run ends when
  // the journal's is full.
  use("inplace");
  folder.write("place/mount", "");
  wrapper = {"unshare",
             "-m",
             "sh",
             "-c",
             "mount -t tmpfs -o size=64k none place && exec \"$@\"",
             "sh"};
  const auto shown = results_of(
      {{"write_file", {{"path", "f"}, {"content", times(100'000, "x")}}},
       sh("ls -A")});
  BOOST_TEST(shown[0] == "Error: f: No space left on device");
  BOOST_TEST(shown[1] == "(command succeeded with no output)");
  folder.write("repo/large", times(100'000, "x"));
  variables["TROUPE_HOME"] = folder.root / "place";
  BOOST_TEST(has(
      run("{run_on: local, sandbox: {seed_from: repo}, steps: [run: x]}").err,
      "cannot seed the workspace: large: No space left"));
}

BOOST_FIXTURE_TEST_CASE(a_state_directory_inside_the_seed_stays_out,
                        cli_fixture) {
  const auto seeded_files = [&](const char* state) {
    variables["TROUPE_HOME"] = folder.root / state;
    return output_of("{run_on: local, sandbox: {seed_from: repo}, "
                     "steps: [run: 'find . -type f']}");
  };
  folder.write("repo/services/own", "");
  folder.write("repo/state/leases/other", "");
  folder.write("repo/state/services/other", "");
  BOOST_TEST(seeded_files("repo/state") == "./services/own");
  fs::remove_all(folder.root / "repo/state");
  BOOST_TEST(seeded_files("repo") == "./services/own");
}

BOOST_FIXTURE_TEST_CASE(diff_refuses_a_run_that_it_does_not_know_or_cannot_read,
                        cli_fixture) {
  BOOST_TEST(troupe({"diff", "last"}).status == 2);
  variables["TROUPE_HOME"] = folder.root / "state";
  folder.write("state/runs/old/workspace/f", "new\n");
  folder.write("state/runs/old/seed/f", "old\n");
  folder.write("state/runs/old/format", "1\n");
  BOOST_TEST(has(troupe({"diff", "old"}).out, "-old\n+new\n"));
  folder.write("state/runs/old/format", "2\n");
  BOOST_TEST(has(troupe({"diff", "old"}).err, "format 2"));
  BOOST_TEST(troupe({"diff", "other"}).status == 2);
}

BOOST_FIXTURE_TEST_CASE(subprocess_refuses_a_command_that_names_a_path_outside,
                        cli_fixture) {
  model.answer_in_order({says("done")});
  for (const auto* command :
       {"cat /tmp/troupe-absent", "ls ../..", "echo > ~/x", "cat {{input}}"})
    BOOST_TEST(has(run(std::string{"{run_on: subprocess, steps: [run: '"} +
                           command + "']}",
                       {"/tmp/troupe-absent"})
                       .err,
                   "outside the workspace"));
  BOOST_TEST(
      output_of("{run_on: subprocess, steps: [run: 'echo a/../b > "
                "/workspace/f 2>/dev/null; sed /x/d f; : $((4 / 2))']}") ==
      "a/../b");
}

BOOST_FIXTURE_TEST_CASE(editing_in_place_shows_the_diff_and_waits_for_a_yes,
                        cli_fixture) {
  folder.write("repo/f", "same\nold\n");
  const auto edit = [&] {
    model.answer_in_order(
        {calls("write_file", {{"path", "f"}, {"content", "same\nnew\n"}}),
         says("done")});
  };
  edit();
  BOOST_TEST(has(run("steps: [action: go]", {"-C", "repo"}).err, "--yes"));
  BOOST_TEST(has(to_json(model.requests().at(0).body),
                 (folder.root / "repo").string()));
  BOOST_TEST(
      run("{run_on: docker, steps: [action: go]}", {"-C", "repo"}).status == 2);
  edit();
  pseudo_terminal screen;
  terminal = screen.name;
  start("{run_on: docker, steps: [action: go]}",
        {"-C", "repo", "--run-on", "inplace"});
  BOOST_TEST(screen.shows("  |  same\r\n  | -old\r\n  | +new"));
  BOOST_TEST(folder.read("repo/f") == "same\nold\n");
  screen.type("y\n");
  BOOST_TEST(wait().status == 0);
  BOOST_TEST(folder.read("repo/f") == "same\nnew\n");
}

BOOST_FIXTURE_TEST_CASE(the_review_example_collects_one_report, cli_fixture) {
  fs::copy(TROUPE_SOURCE "/examples/sums", folder.root);
  const auto ended = troupe({TROUPE_SOURCE "/examples/review.yaml"});
  BOOST_TEST(ended.status == 0, ended.err);
  BOOST_TEST(has(folder.read("artifacts/report.md"), "## sum.c\n"));
  BOOST_TEST(has(folder.read("artifacts/report.md"), "## sum_test.c\n"));
}

BOOST_FIXTURE_TEST_CASE(
    the_fix_example_ends_with_the_patch_that_makes_the_tests_pass,
    cli_fixture) {
  fs::copy(TROUPE_SOURCE "/examples/sums", folder.root);
  const auto ended = troupe({TROUPE_SOURCE "/examples/fix.yaml"});
  BOOST_TEST(has(ended.err, "round-2:until_run"));
  BOOST_TEST(ended.status == 0, ended.err);
  const auto patch = troupe({"diff", "last"}).out;
  BOOST_TEST(has(patch, "+  for (int at = 0; at < count; ++at)"));
  BOOST_TEST(!has(patch, "sum_test"));
}

BOOST_FIXTURE_TEST_CASE(what_is_seeded_is_what_git_would_track, cli_fixture) {
  folder.write("repo/.gitignore",
               "*.log\n.env\n/part/top\nout/\ndocs/**/*.tmp\n# note\n\\#x\n");
  folder.write("repo/part/sub/.gitignore",
               "!keep.log\r\n/near  \na/**\n!a/b\n");
  for (const auto* name :
       {".env", "a.log", "forced.log", "top", "#x", "out/forced", "out/other",
        "mine", "sub/top", "sub/out", "sub/keep.log", "sub/near",
        "sub/deep/near", "sub/a/b", "sub/a/c", "docs/x.tmp"})
    folder.write(std::string{"repo/part/"} + name, "");
  start_program(
      {"sh", "-c",
       "cd repo && git init -q && echo mine >> .git/info/exclude && cd part && "
       "git add -f forced.log out/forced && git ls-files -co "
       "--exclude-standard | sort"});
  const auto by_git = wait().out;
  BOOST_TEST(has(by_git, "sub/keep.log"));
  BOOST_TEST(output_of(flow("run: 'find . -type f | cut -c3- | sort'",
                            "seed_from: repo/part")) +
                 "\n" ==
             by_git);
}

BOOST_FIXTURE_TEST_CASE(a_patch_holds_what_it_can_and_names_the_rest,
                        cli_fixture) {
  output_of(
      flow("run: truncate -s 600M big; mkfifo .gitignore; echo done >> TASK",
           "files: {TASK: todo}"));
  const auto ended = troupe({"diff", "last"});
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(has(ended.err, "left out of the patch: big is over 512 MiB"));
  BOOST_TEST(has(ended.out, "--- /dev/null\n+++ b/TASK\n"));
}

BOOST_FIXTURE_TEST_CASE(a_folder_that_cannot_be_read_is_not_taken_for_empty,
                        cli_fixture) {
  use("local-user");
  folder.write("repo/d/f", "text");
  const auto ended =
      run(flow("run: chmod 0 d", "seed_from: repo, collect: [d]"));
  BOOST_TEST(has(ended.err, "d: the folder cannot be read"));
}

BOOST_AUTO_TEST_SUITE_END()
