// Searches, edits, long output, live processes and pictures, as an agent meets
// them. tests/providers/guest has the finer points of the shared code.

#include <sys/file.h>

#include "messages/text/base64.hpp"
#include "messages/text/text.hpp"
#include "providers/io/descriptor.hpp"
#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(coding_tools)

namespace {

using tool_use = std::pair<std::string, value>;

tool_use starting(const char* name, const std::string& command,
                  bool tty = false) {
  return {"start_process",
          {{"name", name}, {"command", command}, {"tty", tty}}};
}

/// Types into a process, and waits for its end.
tool_use finishing(const char* name, const char* input) {
  return {"process", {{"name", name}, {"input", input}, {"wait", 30}}};
}

} // namespace

PROVIDER_TEST_CASE(a_search_leaves_out_what_git_ignores, cli_fixture,
                   representatives({"local", "sandlock-abi2", "remote",
                                    "e2b"})) {
  const auto outside = folder.write("outside", "total").string();
  const auto shown = results_of(
      {sh("mkdir -p src/gen out .git/info; echo out/ >.gitignore; echo gen "
          ">src/.gitignore; echo mine.c >.git/info/exclude; printf 'a\\nint "
          "Total;\\r\\nb\\n' >'src/a b.c'; printf 'total\\0' >bin.c; seq 20000 "
          ">n; for f in .b.h out/c.c src/gen/d.c mine.c .git/e.c; do echo "
          "total "
          ">$f; done; ln -s " +
          outside + " link.c"),
       {"grep", {{"pattern", "tot+al"}, {"ignore_case", true}}},
       {"grep", {{"pattern", R"(\w;$)"}, {"glob", "*.{c,d}"}, {"context", 1}}},
       {"grep", {{"pattern", "total"}, {"path", "/workspace/out"}}},
       {"glob", {{"pattern", "**/*.c"}}},
       {"grep", {{"pattern", "1"}, {"path", "n"}}},
       {"grep", {{"pattern", "("}}},
       {"grep", {{"pattern", "total"}, {"path", "link.c"}}},
       {"glob", {{"pattern", "../*"}}},
       {"glob", {{"pattern", "src"}}},
       {"grep", {{"pattern", "total"}, {"path", "bin.c"}}}});
  BOOST_TEST(has(shown.at(10), "was not searched"));
  BOOST_TEST(shown[1] == ".b.h:1:total\nsrc/a b.c:2:int Total;");
  BOOST_TEST(shown[2] ==
             "src/a b.c-1-a\nsrc/a b.c:2:int Total;\nsrc/a b.c-3-b");
  BOOST_TEST(shown[3] == "out/c.c:1:total");
  BOOST_TEST(shown[4] == "bin.c\nlink.c\nsrc/a b.c");
  BOOST_TEST(shown[5].size() <= 32768U);
  BOOST_TEST(has(shown[5].substr(32000), "[Cut here"));
  BOOST_TEST(has(shown[6], "missing )"));
  BOOST_TEST(has(shown[7], "outside the workspace"));
  BOOST_TEST(has(shown[8], "outside the workspace"));
  BOOST_TEST(shown[9] == "src/.gitignore\nsrc/a b.c");
}

PROVIDER_TEST_CASE(a_search_finds_a_tracked_file_that_a_rule_ignores,
                   cli_fixture, only("local"), needs_program("git")) {
  const auto shown = results_of(
      {sh("git init -q; mkdir out; printf 'out/\n*.log' >.gitignore; for f in "
          "a.log b.log out/c out/d; do echo total >$f; done; git add -f a.log "
          "out/d"),
       {"grep", {{"pattern", "total"}}},
       sh("git update-index --index-version 4"),
       {"glob", {{"pattern", "**"}}}});
  BOOST_TEST(shown[1] == "a.log:1:total\nout/d:1:total");
  BOOST_TEST(shown[3] == ".gitignore\na.log\nout/d");
}

PROVIDER_TEST_CASE(reads_and_edits_respect_a_file_s_bytes, cli_fixture,
                   representatives({"local", "remote", "adapter"})) {
  const auto shown = results_of(
      {sh(R"(printf 'a\r\nb\r\n' >f; ln f g; printf 'cr\350me' >l; : >e)"),
       {"str_replace",
        {{"path", "f"}, {"old_str", "a\nb"}, {"new_str", "c\nd"}}},
       {"read_file", {{"path", "f"}, {"offset", 1}, {"numbered", true}}},
       {"write_file", {{"path", "f"}, {"content", "e\n"}}},
       sh("cat f g"),
       {"read_file", {{"path", "l"}}},
       {"read_file", {{"path", "e"}}}});
  BOOST_TEST(shown[1] ==
             "Edited f\n[The file had 2 hard links. Its other names "
             "keep the old content.]\n1\tc\n2\td");
  BOOST_TEST(shown[2] == "2\td\r\n");
  BOOST_TEST(shown[3] == "Wrote f\n[The file keeps its CRLF line ends.]");
  BOOST_TEST(shown[4] == "e\r\na\r\nb\r\n");
  BOOST_TEST(has(shown[5], "l (5 bytes) is not UTF-8"));
  BOOST_TEST(shown[6] == "(empty file)");
}

BOOST_FIXTURE_TEST_CASE(run_and_tool_steps_give_output_as_it_is, cli_fixture) {
  BOOST_TEST(
      output_of(flow(
          R"({output_variable: a, run: 'printf "1\r2\033[m"; printf "x\r\n" >f; : >e'},
             {output_variable: b, tool: execute_command, args: {command: 'printf "3\r4"'}},
             {output_variable: c, tool: write_file, args: {path: f, content: "y\n"}},
             {output_variable: d, tool: str_replace, args: {path: f, old_str: y, new_str: z}},
             {output_variable: e, tool: read_file, args: {path: e}},
             {run: 'cat - f | tr "\r\033" RE', stdin: '{{a}},{{b}},{{c}},{{d}},{{e}},'})")) ==
      "1R2E[m,3R4,Wrote f,Edited f,,z");
}

PROVIDER_TEST_CASE(output_is_folded_and_what_is_cut_can_be_read_back,
                   cli_fixture,
                   representatives({"subprocess", "sandlock-bare", "remote",
                                    "adapter"})) {
  const auto flood = sh("seq 30000; echo last >&2");
  const auto first = results_of(
      {sh(R"(seq 20000 | tr '\n' '\r'; printf '\n\033[31mfull\033[0m')"),
       flood});
  BOOST_TEST(first[0] == "20000\r\nfull");
  const auto at = first[1].find("/troupe-output/");
  BOOST_TEST_REQUIRE(at != std::string::npos);
  // The path is the same in another run.
  const auto path = first[1].substr(at, first[1].find(' ', at) - at);
  const auto shown = results_of(
      {flood,
       {"read_file", {{"path", path}, {"offset", 14999}, {"limit", 1}}},
       {"grep", {{"path", path}, {"pattern", "last"}}},
       sh("wc -l <" + path + "; ls -A | grep -c txt || true"),
       {"read_file", {{"path", "/troupe-output/../.troupe-gitconfig"}}}});
  BOOST_TEST(shown[1] == "15000\n");
  BOOST_TEST(shown[2] == path + ":30001:last");
  BOOST_TEST(shown[3] == "30001\n0\n");
  BOOST_TEST(shown[4].starts_with("Error"));
}

PROVIDER_TEST_CASE(a_process_keeps_its_state_until_it_ends_or_is_stopped,
                   cli_fixture, representatives({"local", "remote", "e2b"})) {
  const auto shown = results_of(
      {starting("sh", "echo begun; exec sh"),
       starting("sh", "true"),
       {"process", {{"name", "sh"}, {"input", "v=7\n"}, {"wait", 0}}},
       finishing("sh", "echo got $v >&2; (exit 3)\n\x04"),
       starting("sh", "trap '' TERM; echo up; sleep 1000"),
       {"process", {{"name", "sh"}, {"stop", true}}},
       {"process", {{"name", "other"}}}});
  const auto all = shown[0] + shown[2] + shown[3];
  BOOST_TEST(has(all, "begun\n"));
  BOOST_TEST(all.find("begun") == all.rfind("begun"));
  BOOST_TEST(has(shown[0], "[still running"));
  BOOST_TEST(has(shown[1], "already running"));
  BOOST_TEST(shown[3].ends_with("got 7\n[ended: exit 3]"), shown[3]);
  BOOST_TEST(has(shown[5], "[ended: exit 1"));
  BOOST_TEST(has(shown[6], "resumed"));
}

PROVIDER_TEST_CASE(a_process_can_have_a_terminal, cli_fixture,
                   representatives({"local", "sandlock-user", "sandlock-bare",
                                    "docker", "e2b"})) {
  const auto shown = results_of(
      {starting("p", "read name </dev/tty; test -t 1 && echo hello-$name",
                true),
       finishing("p", "world\n")});
  if (lacks(provider, gap::terminal))
    BOOST_TEST(has(shown[0], "no terminal"));
  else
    BOOST_TEST(shown[1] == "world\nhello-world\n[ended: exit 0]");
}

PROVIDER_TEST_CASE(a_sandbox_sees_only_its_own_terminals, cli_fixture,
                   only("sandlock", "sandlock-user")) {
  const descriptor users{::open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC)};
  BOOST_TEST_REQUIRE(users.get() >= 0);
  BOOST_TEST(output_of(flow("run: ls /dev/pts")) == "ptmx");
}

BOOST_FIXTURE_TEST_CASE(processes_are_limited_and_end_with_the_run,
                        cli_fixture) {
  std::string names;
  for (int count = 0; count < 32; ++count)
    names += "p" + std::to_string(count) + ",";
  // The processes hold a lock for as long as any of them lives.
  const auto lock = folder.write("lock", "").string();
  const auto ended = run(flow(
      "{tool: start_process, args: {name: '{{item}}', command: 'flock -s " +
      lock + " sleep 1000'}, loop: {over: [" + names +
      "], parallel: true}}, {tool: start_process, args: {name: more, command: "
      "'true'}}"));
  BOOST_TEST(has(ended.err, "the limit of 32 processes"));
  const descriptor held{::open(lock.c_str(), O_RDONLY | O_CLOEXEC)};
  BOOST_TEST(::flock(held.get(), LOCK_EX | LOCK_NB) == 0);
}

BOOST_FIXTURE_TEST_CASE(the_path_guard_reads_a_process_s_input, cli_fixture) {
  const auto shown =
      results_of({starting("a", "ls /usr"), finishing("a", "ls /usr\n")},
                 "command_policy: workdir");
  for (const auto& each : shown)
    BOOST_TEST(has(each, "outside the workspace"));
}

PROVIDER_TEST_CASE(a_picture_arrives_whole, cli_fixture,
                   representatives({"local", "adapter"})) {
  model.answer_in_order({calls("view_image", {{"path", "p"}}),
                         calls("view_image", {{"path", "text"}}),
                         says("done")});
  output_of(flow("run: 'echo >text; { echo GIF89a; yes | head -c 1200000; } "
                 ">p', action: look"));
  const auto sent = to_json(model.requests().back().body);
  BOOST_TEST(has(sent, "data:image/gif;base64," +
                           to_base64("GIF89a\n" + times(600'000, "y\n"))));
  BOOST_TEST(has(sent, "text is not a PNG"));
}

PROVIDER_TEST_CASE(another_shell_runs_every_command, cli_fixture,
                   representatives({"local", "remote", "adapter"})) {
  // With -a a shell exports each variable that it sets.
  BOOST_TEST(output_of(flow("run: 'v=7; sh -c ''echo $v'''", "shell: sh -a")) ==
             "7");
  BOOST_TEST(has(run(flow("run: 'true'", "shell: absent")).err, "absent"));
}

PROVIDER_TEST_CASE(git_has_an_author_until_one_is_set, cli_fixture,
                   only("local", "sandlock"), needs_program("git")) {
  BOOST_TEST(output_of(flow("run: 'git init -q; c=\"git commit -q "
                            "--allow-empty -m x\"; $c; git config user.name "
                            "Own; $c; git log --format=%an'")) ==
             "Own\ntroupe");
}

PROVIDER_TEST_CASE(an_image_s_login_is_read_once_and_its_workspace_is_named,
                   cli_fixture, only("docker")) {
  const auto* install = R"(mkdir -p /etc/profile.d /workspace
    echo 'PATH=/opt/env/bin:/bin; export KIT=yes; echo noise; echo >>/reads' >/etc/profile.d/kit.sh
    echo true >/etc/profile; echo 'KIT=$KIT+' >/start.sh)";
  const auto base = std::string{trim(engine(
      {"run", "--detach", std::string{test_image}, "sh", "-c", install}))};
  engine({"wait", base});
  engine({"commit", "--change=ENV PATH=/opt/own:/bin",
          "--change=ENV ENV=/start.sh", "--change=WORKDIR /workspace", base,
          "with-login"});
  engine({"rm", base});
  const auto ended =
      run(flow("run: 'true', run: 'echo $KIT $PATH; wc -l </reads; grep -c "
               "directory /etc/gitconfig'"),
          {"--image", "with-login"});
  engine({"rmi", "with-login"});
  BOOST_TEST(ended.out == "yes+ /opt/env/bin:/opt/own:/bin\n1\n1\n");
  BOOST_TEST(has(ended.err, "covers any files"));
}

BOOST_AUTO_TEST_SUITE_END()
