// What the targets in tests/fuzz found, and inputs too large for them to reach.

#include <ctime>

#include "flows/csv.hpp"
#include "flows/shell_template.hpp"
#include "providers/journal/journal_lines.hpp"
#include "providers/sandboxes/guest_link.hpp"
#include "tests/support/checks.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(fuzz_findings)

namespace {

void ignore(const std::string&) {}

/// In processor time, so that a busy machine does not matter. Each input here
/// is large enough to take minutes if the time is quadratic.
bool is_quick(const std::function<void()>& work) {
  const auto start = std::clock();
  work();
  return std::clock() - start < 10 * CLOCKS_PER_SEC;
}

} // namespace

BOOST_AUTO_TEST_CASE(an_unnamed_column_never_takes_the_name_of_another) {
  const auto rows = parse_csv("column2,,column2_\n1,2,3\n", {}, 9, ignore);
  BOOST_TEST(to_json(rows.value()) ==
             R"([{"column2":"1","column2__":"2","column2_":"3"}])");
}

BOOST_AUTO_TEST_CASE(titles_above_one_column_may_hold_delimiters_and_quotes) {
  const auto rows = parse_csv(",,\nTitle\na\n1\n", {"a"}, 9, ignore);
  BOOST_TEST(to_json(rows.value()) == R"([{"a":"1"}])");
  const auto open = parse_csv("t,\"\n\"\nu\nv\na\n", {"a"}, 9, ignore);
  BOOST_TEST_REQUIRE(!open.has_value());
  BOOST_TEST(has(open.error().message, "line 2 opens a quote"));
}

BOOST_AUTO_TEST_CASE(a_table_inside_a_quoted_cell_is_not_taken_for_the_file) {
  const auto rows =
      parse_csv("a;b\n\"x\";\"y\na,b\n1,2\n3,4\"\n", {"a", "b"}, 9, ignore);
  BOOST_TEST(to_json(rows.value()) == R"([{"a":"x","b":"y\na,b\n1,2\n3,4"}])");
}

BOOST_AUTO_TEST_CASE(a_name_that_a_cell_repeats_does_not_outvote_the_header) {
  const auto rows =
      parse_csv("a;b\n\"x\";\"y\na,b,a\n\"\n", {"a", "b"}, 9, ignore);
  BOOST_TEST(to_json(rows.value()) == R"([{"a":"x","b":"y\na,b,a\n"}])");
}

BOOST_AUTO_TEST_CASE(a_large_header_over_short_rows_cannot_fill_the_memory) {
  const auto text = "a," + times(100'000, "b") + "\n" + times(5000, "1,\n");
  const auto rows = parse_csv(text, {}, 1'000'000, ignore);
  BOOST_TEST_REQUIRE(!rows.has_value());
  BOOST_TEST(has(rows.error().message, "it has over "));
}

BOOST_AUTO_TEST_CASE(a_torn_note_with_a_field_named_crc_is_only_torn) {
  std::uint32_t checksum = 0;
  auto whole = sealed(R"({"format":"troupe-journal","v":1})", checksum) + '\n';
  whole += sealed(R"({"type":"settings"})", checksum) + '\n';
  const auto last = sealed(
      R"({"note":"n","content":{"a":1,"crc":"0123abcd"},"b":2})", checksum);
  for (std::size_t cut = 0; cut <= last.size(); ++cut)
    BOOST_TEST(
        parse_journal(whole + last.substr(0, cut), line_codec{}).has_value());
  BOOST_TEST(!parse_journal(whole + last + "x", line_codec{}).has_value());
}

BOOST_AUTO_TEST_CASE(the_deepest_json_that_is_let_in_is_restored_from_a_line) {
  const line_codec codec;
  value line;
  line["content"]["carried"] =
      parse_json(times(200, "[") + times(200, "]")).value();
  BOOST_TEST(to_json(codec.restore(codec.to_store(line)).value()) ==
             to_json(line));
  BOOST_TEST(!codec.restore(times(100'000, "[") + times(100'000, "]")));
}

BOOST_AUTO_TEST_CASE(names_of_secrets_that_never_end_are_restored_quickly) {
  const auto marks = times(300'000, "\xF4\x8F\xBC\x80");
  BOOST_TEST(is_quick([&] {
    BOOST_TEST(
        (to_text(line_codec{}.restore(to_json(marks)).value()) == marks));
  }));
}

BOOST_AUTO_TEST_CASE(a_long_banner_in_small_reads_is_passed_quickly) {
  guest_link link;
  BOOST_TEST(is_quick([&] {
    for (const char byte : times(300'000, "\n") + std::string{wire::greeting})
      link.receive({&byte, 1});
  }));
  BOOST_TEST(link.greeted());
}

BOOST_AUTO_TEST_CASE(a_script_of_blanks_or_deep_nesting_is_read_quickly) {
  for (const auto& script : {times(500'000, " ") + "{{x}}",
                             times(300'000, "${a:-") + times(100'000, "{{x}}")})
    BOOST_TEST(
        is_quick([&] { const shell_template read{text_template{script}}; }));
}

BOOST_AUTO_TEST_SUITE_END()
