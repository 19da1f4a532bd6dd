// Compares what is seeded with what git itself says of the same folder.

#include <random>
#include <set>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "providers/io/program.hpp"
#include "providers/workspace/ignore_rules.hpp"
#include "providers/workspace/tracked_files.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/scratch.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

struct seeding_with_git {
  using paths = std::set<std::string>;

  std::string shell(const std::string& script) const {
    const environment variables{
        {{"PATH", environment::of_this_process().first_of({"PATH"})},
         {"HOME", folder.root},
         {"GIT_CONFIG_NOSYSTEM", "1"}}};
    folder.write(".gitconfig", "[user]\nname=n\nemail=n@example.invalid\n"
                               "[protocol]\nallow=always\n"
                               "[core]\nquotePath=false\n");
    const auto out = io::run_to_its_end(
        {"/bin/sh", "-ec", "cd \"$HOME\"; " + script}, variables);
    BOOST_TEST_REQUIRE(out.has_value(), (out ? "" : out.error().message));
    return *out;
  }

  paths lines_from(const std::string& script) const {
    std::istringstream lines{shell(script)};
    paths all;
    for (std::string line; std::getline(lines, line);)
      all.insert(line);
    return all;
  }

  /// Seeds the folder `copy`, and returns the warnings or the error.
  std::string seed(const std::string& from) const {
    std::filesystem::remove_all(folder.root / "copy");
    folder_tree copy{folder.root / "copy"};
    const auto done = copy_project(
        folder.root / from, [](const std::string&, bool) { return true; }, copy,
        folder.root / "copy", {});
    return done ? fmt::format("{}", fmt::join(*done, "\n"))
                : done.error().message;
  }

  paths seeded_files() const {
    paths all;
    const auto listed = folder_tree{folder.root / "copy"}.list("");
    for (const auto& entry : listed.value_or(manifest{}))
      if (entry.is == entry_kind::file && !in_a_git_folder(entry.path))
        all.insert(entry.path);
    return all;
  }

  std::string one_of(std::initializer_list<const char*> choices) {
    return std::data(choices)[random() % choices.size()];
  }

  std::string random_folder() {
    std::string path;
    for (auto left = random() % 4; left > 0; --left)
      path += one_of({"a/", "b/", "out/", ".d/"});
    return path;
  }

  std::string random_rules() {
    auto rules = one_of({"", "\xEF\xBB\xBF", "# \x94\xE9\x96\xA7\x81\x41\n"});
    for (auto left = random() % 6; left > 0; --left) {
      rules += one_of({"", "", "!"});
      rules +=
          one_of({"", "", "", "/", "**/", "a/", "*/", "a/**/", "./", "b//"});
      rules +=
          one_of({"a",    "out",     "*",     "**", "***",   "*.o",
                  "?.o",  "[x-y].*", "[!x]*", "[x", "\\#n",  "#n",
                  "\\!n", "s\\ ",    "s ",    ".*", "\xE9*", "x.[[:alpha:]]",
                  "b/**", "x\\"});
      rules += one_of({"\n", "\n", "\n", "/\n", "  \n", "\r\n"});
    }
    return rules;
  }

  /// Fills `top` with files and rules, and returns the files' paths.
  paths generate(const std::string& top) {
    paths files;
    for (int left = 80; left > 0; --left)
      files.insert(random_folder() + one_of({"x.o", "y.c", "z.o", "#n", "!n",
                                             "s ", "s", "[x", ".e", "\xE9t"}));
    for (const auto& path : files)
      folder.write(top + path, "");
    for (int left = 6; left > 0; --left)
      folder.write(top + random_folder() + ".gitignore", random_rules());
    return files;
  }

  scratch folder;
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must repeat.
  std::mt19937 random{1};
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(seeding, seeding_with_git)

BOOST_AUTO_TEST_CASE(rules_mean_what_they_mean_to_git) {
  shell("git init -q r");
  for (int round = 0; round < 40; ++round) {
    const auto top = fmt::format("r/{}/", round);
    const auto files = generate(top);
    folder.write("names", fmt::format("{}\n", fmt::join(files, "\n")));
    ignore_rules rules{folder.root / top};
    paths ignored;
    for (const auto& path : files)
      if (rules.cover(path, false))
        ignored.insert(path);
    BOOST_TEST_INFO(top);
    BOOST_TEST(ignored ==
                   lines_from(fmt::format(
                       "git -C {} check-ignore --stdin < names || :", top)),
               boost::test_tools::per_element());
  }
}

BOOST_AUTO_TEST_CASE(the_seed_is_what_git_lists_in_every_kind_of_repository) {
  for (const auto* kind :
       {"git init -q r", "git init -q --object-format=sha256 r",
        "git init -q r; git -C r config index.version 4",
        "git init -q r; git -C r config core.splitIndex true; "
        "git -C r config splitIndex.maxPercentChange 100",
        "git init -q m; cd m; git commit -q --allow-empty -m 1; "
        "git worktree add -q ../r"})
    for (int round = 0; round < 3; ++round) {
      shell(std::string{"rm -rf m r; "} + kind);
      generate("r/");
      folder.write("exclude", random_rules() + "z.o\n");
      shell(R"(cd r; cp ../exclude `git rev-parse --git-path info/exclude`
          some() { git ls-files $2 | awk "NR % $1 == 0"; }
          some 3 -o | git update-index --add --stdin
          if [ "`git config core.splitIndex`" ]; then
            git update-index --split-index
          fi
          some 2 -c | git update-index --force-remove --stdin
          some 5 -o | git update-index --add --stdin
          some 4 -c | git update-index --skip-worktree --stdin)");
      BOOST_TEST_CONTEXT(kind) {
        BOOST_TEST(seed("r") == "");
        BOOST_TEST(seeded_files() ==
                       lines_from("git -C r ls-files -co --exclude-standard"),
                   boost::test_tools::per_element());
      }
    }
}

BOOST_AUTO_TEST_CASE(rules_that_cannot_be_read_stop_the_seeding) {
  folder.write("r/d/.env", "secret");
  std::filesystem::resize_file(folder.write("r/d/.gitignore", ".env\n"),
                               17U << 20U);
  BOOST_TEST(has(seed("r"), "r/d/.gitignore, which says what to leave out"));
  BOOST_TEST(!folder.holds("copy"));
}

BOOST_AUTO_TEST_CASE(a_worktree_or_a_submodule_has_a_repository_of_its_own) {
  shell(R"(git init -q lib; echo 1 > lib/f; git -C lib add f
      git -C lib commit -qm first; git clone -q lib m; cd m
      git submodule -q add ../lib sub; git commit -qm second
      git worktree add -q ../w; git -C ../w submodule -q update --init
      cd ..; git clone -q --bare lib b; git -C b worktree add -q ../bw)");
  const auto* branches = "for r in m m/sub w/sub b; do git -C $r show-ref "
                         "--head; done";
  const auto before = shell(branches);
  for (const auto* top : {"w", "m/sub", "bw", "m"})
    BOOST_TEST_CONTEXT(top) {
      BOOST_TEST(seed(top) == "");
      BOOST_TEST(shell(R"(cd copy; git status --short; echo 2 > f
          git commit -qam mine; git log --format=%s | sed -n '1p;$p'
          if [ -d sub ]; then cd sub; echo 2 > f; git commit -qam mine; fi
          git log -1 --format=%s -- f)") == "mine\nfirst\nmine\n");
    }
  BOOST_TEST(shell(branches) == before);
}

BOOST_AUTO_TEST_CASE(a_copy_knows_nothing_of_the_user_s_worktrees) {
  shell(R"(git init -q m; cd m; echo 1 > f; git add f; git commit -qm first
      git worktree add -q -b topic ../w)");
  const auto before = shell("cat w/.git");
  BOOST_TEST(seed("m") == "");
  BOOST_TEST(!folder.holds("copy/.git/worktrees"));
  BOOST_TEST(shell(R"(cd copy; git worktree repair; git checkout -q topic
      git symbolic-ref --short HEAD)") == "topic\n");
  BOOST_TEST(shell("cat w/.git") == before);
}

BOOST_AUTO_TEST_CASE(a_git_file_cannot_fetch_an_unrelated_repository) {
  shell("git init -q private");
  folder.write("r/.git", "gitdir: ../private/.git\n");
  BOOST_TEST(has(seed("r"), "is seeded without git"));
  BOOST_TEST(!folder.holds("copy/.git"));
}

BOOST_AUTO_TEST_SUITE_END()
