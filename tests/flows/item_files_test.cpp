#include "actors/steps/item_file.hpp"
#include "flows/shell_template.hpp"
#include "tests/config/loading.hpp"

using namespace troupe::core;
using namespace troupe::core::test;
using namespace std::string_view_literals;

namespace {

struct item_reading : loading {
  /// Loads a loop over the file `f`, and returns its items as JSON or its
  /// error.
  std::string items_in(std::string_view bytes, const std::string& keys,
                       const std::string& body = "run: x") {
    const auto& whole =
        valid(fmt::format("steps: [{{loop: {{{}}}, {}}}]", keys, body));
    warned.clear();
    const auto items = read_item_file(
        std::get<steps::loop>(children_of(*whole.body).at(0)->kind),
        folder.write("f", bytes),
        [this](const std::string& more) { warned += more; });
    return items ? to_json(**items) : items.error().message;
  }

  std::string warned;
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(item_files, item_reading)

BOOST_AUTO_TEST_CASE(an_encoding_that_is_not_given_is_guessed_aloud) {
  for (const auto bytes : {"Kö"sv, "\xEF\xBB\xBFKö"sv, "\xFF\xFEK\0\xF6\0"sv,
                           "\xFE\xFF\0K\0\xF6"sv, "K\0\xF6\0"sv}) {
    BOOST_TEST(items_in(bytes, "from_file: f") == R"(["Kö"])");
    BOOST_TEST(warned == "");
  }
  BOOST_TEST(items_in("a\r\nK\xF6", "from_file: f") == R"(["a","Kö"])");
  BOOST_TEST(has(warned, "line 2 is not UTF-8, so the whole file is taken for "
                         "Windows-1252"));
  BOOST_TEST(has(items_in("PK\3\4\0\0"sv, "from_file: f"), "not text"));
  BOOST_TEST(
      has(problems_of("steps:\n- run: K\xF6"), "2:1 warning: this line"));
}

BOOST_AUTO_TEST_CASE(an_encoding_that_is_given_is_obeyed) {
  BOOST_TEST(items_in("\x93\x8C\x8B\x9E",
                      "from_file: f, encoding: shift_jis") == R"(["東京"])");
  BOOST_TEST(items_in("é", "from_file: f, encoding: latin-1") == R"(["Ã©"])");
  BOOST_TEST(warned == "");
  BOOST_TEST(items_in("a\nK\xF6", "from_file: f, encoding: utf-8-sig") ==
             "line 2 is not utf-8-sig text");
}

BOOST_AUTO_TEST_CASE(a_layout_that_is_given_is_obeyed) {
  BOOST_TEST(items_in("a,b|c\n1,2|3", "from_csv: f, delimiter: '|'") ==
             R"([{"a,b":"1,2","c":"3"}])");
  BOOST_TEST(
      items_in("a\t\n1\t2", "from_csv: f, delimiter: tab, header: true") ==
      R"([{"a":"1","column2":"2"}])");
  BOOST_TEST(items_in("1;\n3;4", "from_csv: f, header: false") ==
             R"([{"column1":"1","column2":""},{"column1":"3","column2":"4"}])");
  BOOST_TEST(items_in("Lee, K\nWu, X", "from_csv: f, header: [who]") ==
             R"([{"who":"Lee, K"},{"who":"Wu, X"}])");
  BOOST_TEST(items_in("x,y\n\na;b\n1;2", "from_csv: f, header: 3") ==
             R"([{"a":"1","b":"2"}])");
  BOOST_TEST(warned == "");
}

BOOST_AUTO_TEST_CASE(a_format_that_cannot_be_is_an_error_at_load) {
  for (const auto& [keys, words] :
       {std::pair{"from_file: f, encoding: klingon", "not an encoding"},
        {"from_file: f, encoding: 'utf-8//IGNORE'", "not an encoding"},
        {"from_file: f, header: true", "only for from_csv"},
        {"over: [a], encoding: utf-8", "only for from_file"},
        {"from_csv: f, delimiter: ab", "one ASCII character"},
        {"from_csv: f, header: [a, a]", "different names"}})
    BOOST_TEST(
        has(problems_of(fmt::format("steps: [{{loop: {{{}}}, run: x}}]", keys)),
            words));
}

BOOST_AUTO_TEST_CASE(one_column_with_commas_loses_no_row) {
  for (const auto* body : {"run: x", "run: '{{item.NAME}}'"}) {
    BOOST_TEST(items_in("name\nLee,K\nWu,X\nOh,Y", "from_csv: f", body) ==
               R"([{"name":"Lee,K"},{"name":"Wu,X"},{"name":"Oh,Y"}])");
  }
  BOOST_TEST(items_in("Full name\nLee, K\nWu, X", "from_csv: f") ==
             R"([{"Full name":"Lee, K"},{"Full name":"Wu, X"}])");
  BOOST_TEST(has(warned, "line 1 is taken for the name of the only column"));
  items_in("March report\n\nname\nLee", "from_csv: f");
  BOOST_TEST(has(warned, "if it is a title"));
  BOOST_TEST(items_in("Sales\nsales,b\n1,2", "from_csv: f",
                      "run: '{{item.sales}}'") == R"([{"sales":"1","b":"2"}])");
}

BOOST_AUTO_TEST_CASE(a_column_that_the_file_lacks_stops_the_loop) {
  const auto with_body = [&](const std::string& body) {
    return items_in("Name,a.b\nx,y", "from_csv: f", body);
  };
  for (const auto* body :
       {"run: '{{item.nmae}}'", "run: x, output_file: '{{item.nmae | json}}'",
        "steps: [{loop: {over: item.nmae}, run: x}]",
        "steps: [{loop: {over: [1], var_name: n}, run: '{{item.nmae}}'}]"})
    BOOST_TEST(has(with_body(body), "no column 'nmae'; did you mean 'Name'?"));
  for (const auto* body :
       {"run: '{{item.name}} {{item.a.b}} {{item.Name.inner}}'",
        "steps: [{loop: {over: item.name}, run: '{{item.other}}'}]",
        "steps: [{run: x, output_variable: item}, run: '{{item.other}}']"})
    BOOST_TEST(with_body(body) == R"([{"Name":"x","a.b":"y"}])");
}

BOOST_AUTO_TEST_CASE(a_column_that_a_persona_reads_is_checked) {
  for (const std::string body : {"agent: p, action: x", "steps: [p]"}) {
    const auto& whole = valid("agents: {p: {role: '{{item.nmae}}'}}\n"
                              "steps: [{loop: {from_csv: f}, " +
                              body + "}]");
    const auto items = read_item_file(
        std::get<steps::loop>(children_of(*whole.body).at(0)->kind),
        folder.write("f", "name,b\nx,y"sv), [](const std::string&) {});
    BOOST_REQUIRE(!items.has_value());
    BOOST_TEST(has(items.error().message, "no column 'nmae'"));
  }
}

BOOST_AUTO_TEST_CASE(json_lines_are_values_and_a_broken_one_is_named) {
  const auto* records = "\xEF\xBB\xBF{\"u\":{\"id\":1}}\r\n\r\n{\"b\":null}\n7";
  BOOST_TEST(items_in(records, "from_jsonl: f", "run: '{{item.b}}'") ==
             R"([{"u":{"id":1}},{"b":null},7])");
  BOOST_TEST(has(items_in(records, "from_jsonl: f", "run: '{{item.u.di}}'"),
                 "no record has the field 'u.di'; did you mean 'u.id'?"));
  BOOST_TEST(has(items_in("1\r\n\r\n{\"a\":\n2", "from_jsonl: f"), "line 3 "));
  BOOST_TEST(has(items_in("1\n\"\xF6\"", "from_jsonl: f"), "line 2 "));
}

BOOST_AUTO_TEST_CASE(a_value_can_be_inserted_as_json) {
  const step_context context{
      .variables = variables{}.with(
          {{"a", share("say \"x\"\n")}, {"l", share(value::array({1, "b"}))}})};
  const warner ignore = [](const std::string&) {};
  const text_template written{"{{a|json}} {{ l.items | json }} {{no | json}}"};
  BOOST_TEST(written.render(context, ignore) ==
             R"("say \"x\"\n" [1,"b"] {{no | json}})");
  BOOST_TEST(shell_template{written}.render(context, ignore)->arguments.at(0) ==
             R"("say \"x\"\n")");
}

BOOST_AUTO_TEST_SUITE_END()
