// The code on text that the guest and the shell adapter share.

#include "providers/guest/file_search.hpp"
#include "providers/guest/terminal_text.hpp"
#include "providers/guest/text_replacement.hpp"
#include "tests/support/checks.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(text_in_a_sandbox)

namespace {

result<guest::new_content> model_s_edit(std::string_view content,
                                        const char* from, const char* to,
                                        bool all = false) {
  const replace_text call{"f", from, to, 1000, all, true};
  return guest::text_edit{content, call}.apply();
}

std::string bytes_or_refusal(const result<guest::new_content>& made) {
  return made ? made->bytes : made.error().message;
}

std::string after_edit(std::string_view content, const char* from,
                       const char* to, bool all = false) {
  return bytes_or_refusal(model_s_edit(content, from, to, all));
}

/// Checks too that the text is the same however the stream is split.
std::string left_on_screen(std::string_view drawn) {
  std::array<std::string, 2> texts;
  for (const std::size_t way : {0U, 1U}) {
    guest::terminal_text screen;
    const auto step = way == 0 ? 1 : drawn.size();
    for (std::size_t at = 0; at < drawn.size(); at += step)
      screen.feed(drawn.substr(at, step),
                  [&](std::string_view done) { texts[way] += done; });
    texts[way] += screen.flush();
  }
  BOOST_TEST(texts[0] == texts[1]);
  return texts[0];
}

std::string lines_found(std::string_view text, const char* pattern,
                        std::uint64_t context = 0) {
  const search_files call{
      .pattern = pattern, .context = context, .max_bytes = 2000};
  guest::file_search search{call};
  BOOST_TEST_REQUIRE(search.prepare().has_value());
  search.search("f", text);
  std::string all;
  for (const auto& line : search.found.names)
    all += line + " ";
  return all;
}

} // namespace

BOOST_AUTO_TEST_CASE(an_edit_keeps_each_line_s_end) {
  BOOST_TEST(after_edit("a\r\nb\r\n", "a", "x\ny") == "x\r\ny\r\nb\r\n");
  BOOST_TEST(after_edit("a\r\nb", "b", "x\ny") == "a\r\nx\r\ny");
  BOOST_TEST(after_edit("a\r\nb\r\n", "\nb", "") == "a\r\n");
  BOOST_TEST(after_edit("a\nb\n", "a\r\nb", "x\r\ny") == "x\ny\n");
  BOOST_TEST(after_edit("a\r\nb\nc\r\n", "a\nb\nc", "x\ny\nz") ==
             "x\r\ny\nz\r\n");
  BOOST_TEST(after_edit("a\r\na\n", "a", "x\ny", true) == "x\r\ny\r\nx\ny\n");
  BOOST_TEST(after_edit("a\r\nb\r\n", "\r\n", "\n", true) == "a\nb\n");
}

BOOST_AUTO_TEST_CASE(an_edit_does_not_mix_encodings_or_outgrow_its_limit) {
  BOOST_TEST(after_edit("\xF1 a", "a", "b") == "\xF1 b");
  BOOST_TEST(has(after_edit("\xF1 a", "a", "é"), "must be ASCII"));
  BOOST_TEST(has(after_edit({"\xFF\xFEz\0", 4}, "z", "yy"), "UTF-16"));
  BOOST_TEST(has(after_edit(times(600, "a"), "a", "bb", true), "too large"));
}

BOOST_AUTO_TEST_CASE(an_edit_shows_its_lines_and_a_miss_the_nearest) {
  const auto* file = "1\n2\n3\n4\n5\n6\n7\n";
  BOOST_TEST(model_s_edit(file, "4\n", "x\n")->report ==
             "\n2\t2\n3\t3\n4\tx\n5\t5\n6\t6");
  BOOST_TEST(model_s_edit("aaaaa", "aa", "b", true)->report ==
             "\n[Occurrences replaced: 2.]\n1\tbba");
  const auto* code = "import os\ndef f(x):\n    return total(x) + 1\n";
  BOOST_TEST(has(after_edit(code, "def f(x):\n\treturn total(x) + 1", ""),
                 "line 2:\ndef f(x):\n    return total(x) + 1"));
  BOOST_TEST(has(after_edit(code, "totals(x)", ""), "line 3:\n    return"));
  BOOST_TEST(!has(after_edit(code, "qqq", ""), "nearest"));
  BOOST_TEST(has(after_edit(code, "(x)", ""), "lines 2 and 3"));
}

BOOST_AUTO_TEST_CASE(a_rewrite_keeps_the_file_s_form_or_says_what_is_lost) {
  BOOST_TEST(bytes_or_refusal(guest::fit_rewrite(
                 "\xEF\xBB\xBFx\r\n", {"f", "y\n"})) == "\xEF\xBB\xBFy\r\n");
  BOOST_TEST(bytes_or_refusal(guest::fit_rewrite("a\r\n", {"f", "a\r\nb\n"})) ==
             "a\r\nb\r\n");
  BOOST_TEST(has(guest::fit_rewrite("a\r\nb\n", {"f", "c\n"})->report, "LF"));
  BOOST_TEST(has(guest::fit_rewrite("\xE8", {"f", "è"})->report, "now UTF-8"));
  BOOST_TEST(!guest::fit_rewrite("\xE8", {"f", "\uFFFD"}));
  BOOST_TEST(guest::fit_rewrite("è\n", {"f", "a\n"})->report.empty());
}

BOOST_AUTO_TEST_CASE(redrawn_text_is_left_in_its_last_state) {
  BOOST_TEST(left_on_screen("a\n10%\r20%\r\x1b[Kdone\r\nb\r") ==
             "a\ndone\r\nb");
  BOOST_TEST(left_on_screen("\x1b[1;38;5;9mred\x1b(B\x1b[m \x1b]8;;u\x1b\\link"
                            "\x1b]8;;\a") == "red link");
  BOOST_TEST(left_on_screen("wait |\b/\bé\b-") == "wait -");
  BOOST_TEST(left_on_screen("x\x1b[2K\x1b[1Gy") == "y");
  BOOST_TEST(left_on_screen("top\na 1\nb 1\n\x1b[2Aa 2\nb 2\n") ==
             "top\na 2\nb 2\n");
  BOOST_TEST(left_on_screen("a 1\nb 1\n\x1b[2A\x1b[2Ka 2\r\x1b[2Bend") ==
             "a 2\nb 1\nend");
  BOOST_TEST(left_on_screen("\x1b]never closed\nerror") == "\nerror");
  const auto plain = times(30'000, "line\n");
  BOOST_TEST(left_on_screen(plain) == plain);
}

BOOST_AUTO_TEST_CASE(a_character_is_not_split_between_two_looks) {
  guest::terminal_text screen;
  const auto ignore = [](std::string_view) {};
  screen.feed("é\xE2\x82", ignore);
  BOOST_TEST(screen.flush(true) == "é");
  screen.feed("\xAC", ignore);
  BOOST_TEST(screen.flush(true) == "€");
  screen.feed("\xC3", ignore);
  BOOST_TEST(screen.flush() == "\xC3");
}

BOOST_AUTO_TEST_CASE(ignore_rules_mean_what_they_do_to_git) {
  const guest::ignore_file rules{
      "*.log\n!keep.log\n/top\nout/\ndocs/**/*.tmp\n# note\n\\#x\nend  \r\n"
      "[a-c]?.o\nall/**\n{a,b}\n[!x]y\n"};
  for (const char* path :
       {"a.log", "d/.log", "top", "docs/a.tmp", "docs/a/b/c.tmp", "#x", "end",
        "d/b1.o", "all/a/b", "{a,b}", "zy"})
    BOOST_TEST(rules.ignores(path, false).value_or(false), path);
  for (const char* path : {"keep.log", "d/top", "out", "d/docs/a.tmp", "# note",
                           "d1.o", "all", "a", "xy", "d/y", "axlog"})
    BOOST_TEST(!rules.ignores(path, false).value_or(false), path);
  BOOST_TEST(rules.ignores("d/out", true).value_or(false));
}

BOOST_AUTO_TEST_CASE(a_question_mark_in_a_search_is_one_character) {
  const RE2 names{guest::regex_of_glob("?.c", guest::glob_syntax::search),
                  guest::options_for_paths()};
  for (const char* name : {"a.c", "é.c", "€.c"})
    BOOST_TEST(RE2::FullMatch(name, names), name);
  BOOST_TEST(!RE2::FullMatch("éa.c", names));
}

BOOST_AUTO_TEST_CASE(a_search_shows_each_line_once) {
  BOOST_TEST(lines_found("a\nx x\nx\nb\nc\nd\ne\nx", "x", 1) ==
             "f-1-a f:2:x x f:3:x f-4-b -- f-7-e f:8:x ");
  BOOST_TEST(lines_found("a\n\nb\n", "^$") == "f:2: ");
  BOOST_TEST(lines_found("a\nb\n", R"(a\s+b)").empty());
  BOOST_TEST(lines_found(times(100'000, "a"), "(a+)+b").empty());
  const auto wide =
      lines_found(times(5000, "é") + "needle" + times(5000, "é"), "needle");
  BOOST_TEST(has(wide, "éneedleé"));
  BOOST_TEST(wide.size() < 600U);
}

BOOST_AUTO_TEST_SUITE_END()
