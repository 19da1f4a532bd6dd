#include "flows/csv.hpp"
#include "providers/io/host_files.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/scratch.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(csv)

namespace {

using namespace std::string_view_literals;

std::string rows_of(std::string_view text,
                    const std::vector<std::string>& expected = {}) {
  const auto rows = parse_csv(text, expected, 3, [](const std::string&) {});
  return rows ? to_json(*rows) : rows.error().message;
}

} // namespace

BOOST_AUTO_TEST_CASE(a_table_reads_the_same_however_it_was_saved) {
  for (const auto* text : {
           "a,b\n1,\"x,y\"\n2,\n",
           "a;b\r\n1;x,y\r\n\r\n2\r\n;\r\n",
           "a\tb\r1\tx,y\r2\t",
           "Sales report\n\n a , b \n1,\"x,y\"\n2,\n",
           "sep=|\na|b\n1|x,y\n2|\n",
           "```csv\na,b\n1,\"x,y\"\n2,\n```\n",
           "Sales, 2024;;\na;b;\n1;x,y;\n2;;\n",
           "sep=;\n\"a\";\"b\"\n\"1\";\"x,y\"\n\"2\";\"\"\n",
       })
    BOOST_TEST(rows_of(text) == R"([{"a":"1","b":"x,y"},{"a":"2","b":""}])");
}

BOOST_AUTO_TEST_CASE(quotes_hold_line_breaks_and_quotes) {
  BOOST_TEST(rows_of("a,b\n\"1\r\n2\",\"say \"\"hi\"\"\"") ==
             R"([{"a":"1\n2","b":"say \"hi\""}])");
}

BOOST_AUTO_TEST_CASE(one_column_stays_one_column) {
  BOOST_TEST(rows_of("name\nSmith, J\nLee\n") ==
             R"([{"name":"Smith, J"},{"name":"Lee"}])");
}

BOOST_AUTO_TEST_CASE(what_would_lose_data_names_its_line) {
  BOOST_TEST(has(rows_of("a,b\n1,2\n3,4,5\n"), "line 3 has more fields"));
  BOOST_TEST(has(rows_of("a,b\n1,\"2\n3,4\n"), "line 2 opens a quote"));
  BOOST_TEST(has(rows_of("a,a\n1,2\n"), "line 1 names the column 'a' twice"));
  BOOST_TEST(has(rows_of("a\n1\n2\n3\n4\n"), "over 3 rows"));
}

BOOST_AUTO_TEST_CASE(the_encoding_of_other_files_is_never_guessed) {
  const scratch folder;
  for (const auto bytes : {"Kö"sv, "\xEF\xBB\xBFKö"sv, "\xFF\xFEK\0\xF6\0"sv})
    BOOST_TEST(read_text(folder.write("f", bytes), 100).value() == "Kö");
  BOOST_TEST(!read_text(folder.write("f", "K\xF6"), 100));
  BOOST_TEST(!read_text(folder.write("f", "PK\3\4\0\0"sv), 100));
  BOOST_TEST(!read_text("/dev/zero", 100));
}

BOOST_AUTO_TEST_CASE(the_columns_that_are_read_show_which_row_is_the_header) {
  BOOST_TEST(rows_of("Report, March\na, b\n1, 2\n", {"b"}) ==
             R"([{"a":"1","b":"2"}])");
  BOOST_TEST(rows_of("Title\n\na\n1,5\n", {"a"}) == R"([{"a":"1,5"}])");
  BOOST_TEST(rows_of("Title\na;b\n1\n", {"a"}) == R"([{"a":"1","b":""}])");
}

BOOST_AUTO_TEST_SUITE_END()
