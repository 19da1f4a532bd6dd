#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "tests/cli/tmux.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

struct live_view_fixture : cli_fixture {
  /// Gives a command that ends once `let_go` is called.
  std::string held_command() const {
    return fmt::format("until [ -e {}/go ]; do sleep 0.05; done",
                       folder.root.string());
  }

  void let_go() { folder.write("go", ""); }

  void save(const std::string& steps) { folder.write("f.yaml", flow(steps)); }

  static std::size_t count_of(std::string_view part, std::string_view text) {
    std::size_t count = 0;
    for (auto at = text.find(part); at != text.npos;
         at = text.find(part, at + 1))
      ++count;
    return count;
  }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(the_live_view, live_view_fixture)

BOOST_AUTO_TEST_CASE(
    it_shows_what_an_agent_is_doing_and_leaves_one_tree_and_a_summary) {
  model.answer_in_order(
      {calls("execute_command", {{"command", "touch x; " + held_command()}}),
       says("done")});
  save("{name: first, run: 'true'}, {name: second, action: go}");
  tmux window{*this, 100, 24};
  window.enter("troupe f.yaml");
  BOOST_TEST(window.matches(
      "f.yaml +[0-9.]+ s +10 tokens +gpt-6-luna\n"
      "sandbox ready: local.*\n✓ 1:first +[0-9.]+ s\n"
      ".* 2:second +execute_command touch x; until.* s +10 tok\n"));
  window.press("Enter");
  let_go();
  BOOST_TEST(window.matches(
      "✓ 1:first .*\n✓ 2:second .* 20 tok\ndone\nsucceeded in [0-9.]+ s\n"
      "tokens .*\nworkspace [^]*\nnext +troupe diff .*\n +troupe report "
      ".*\n>>"));
  const auto all = window.shown({"-S", "-"});
  BOOST_TEST(count_of("1:first", all) == 1U, all);
  BOOST_TEST(!has(all, "sandbox ready"));
}

BOOST_AUTO_TEST_CASE(a_wide_fan_out_is_one_bar_through_resizes_and_ctrl_c) {
  save(fmt::format("{{run: seq 200, output_variable: all}}, {{name: wide, run: "
                   "'test {{{{item}}}} != 7 || exit 3; "
                   "test {{{{item}}}} -le 190 || {}', loop: {{lines: all, "
                   "parallel: true}}, on_failure: finish}}",
                   held_command()));
  tmux window{*this, 100, 24};
  window.enter("troupe f.yaml");
  BOOST_TEST(window.matches(
      "━─.* 190/200  1 failed  .* left  .*/s\n +✗ \\[6\\].*exit 3"));
  BOOST_TEST(window.shows("and 6 more under way"));
  window.resize(24, 24);
  BOOST_TEST(window.matches("\n  190/200  1 failed"));
  BOOST_TEST(count_of("190/200", window.shown()) == 1U, window.shown());
  window.resize(60, 6);
  BOOST_TEST(window.matches("190/200.*\n.*rows do not fit"));
  window.resize(100, 40);
  BOOST_TEST(
      window.matches("━─.* 190/200.*\n(.*\n){5} +and 6 more under way\n*$"));
  window.press("C-c");
  BOOST_TEST(
      window.matches("cancelled after .*\nitems +189 succeeded, 1 failed, 0 "
                     "skipped\nnext +troupe resume .*\n.*\n>>"));
  window.enter("echo status $?");
  BOOST_TEST(window.shows("status 130"));
  BOOST_TEST(window.command({"display", "-p", "#{cursor_flag}#{wrap_flag}"}) ==
             "11\n");
}

BOOST_AUTO_TEST_CASE(it_makes_way_for_a_question_and_then_comes_back) {
  save(fmt::format("{{name: slow, run: sleep 0.3}}, approve: 'Ship it?', "
                   "{{name: later, run: '{}'}}",
                   held_command()));
  tmux window{*this, 100, 24};
  window.enter("troupe f.yaml");
  BOOST_TEST(window.matches("Ship it\\?\nAllow.*on:\n*$"));
  BOOST_TEST(!has(window.shown(), "1:slow"));
  window.enter("y");
  BOOST_TEST(
      window.matches("Ship it\\?\nAllow.*on: y\n\nf.yaml[^]*3:later +until"));
  let_go();
  BOOST_TEST(window.shows("succeeded in"));
}

BOOST_AUTO_TEST_CASE(
    no_escape_sequence_or_key_of_a_model_s_reaches_the_terminal) {
  variables["OPENAI_API_KEY"] = "canary-key-1";
  model.answer_in_order(
      {calls("execute_command",
             {{"command",
               ": '\x1b]2;taken\a\x1b[2J canary-key-1'\n" + held_command()}}),
       says("\x1b]2;taken\a")});
  save("{name: \"a\\e[31m\", action: go}");
  tmux window{*this, 110, 24};
  window.enter("NO_COLOR=1 troupe f.yaml");
  BOOST_TEST(window.shows(
      R"(1:a\x1b[31m  execute_command : '\x1b]2;taken\x07\x1b[2J ${OPENAI_API_KEY}')"));
  BOOST_TEST(!has(window.shown({"-e"}), "\x1b"));
  let_go();
  BOOST_TEST(window.shows("succeeded in"));
  BOOST_TEST(!has(window.command({"display", "-p", "#{pane_title}"}), "taken"));
}

BOOST_AUTO_TEST_CASE(it_has_colour_unless_asked_and_suits_plainer_terminals) {
  save("{name: only, run: 'true'}");
  tmux window{*this, 80, 40};
  window.enter("troupe f.yaml");
  BOOST_TEST(window.matches("✓ 1:only[^]*\n>>"));
  BOOST_TEST(has(window.shown({"-e"}), "\x1b[32m✓"));
  window.enter("LC_ALL=C troupe f.yaml");
  BOOST_TEST(window.matches("\\+ 1:only[^]*\n>>"));
  window.enter("TERM=dumb troupe f.yaml");
  BOOST_TEST(window.shows("ok        1:only"));
}

BOOST_AUTO_TEST_SUITE_END()
