#include "messages/schema/tool_arguments.hpp"
#include "tests/support/checks.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(json_schemas)

namespace {

/// Returns the problems, one on each line, or why the schema was refused.
std::string misfits(std::string_view schema, std::string_view given) {
  const auto compiled = json_schema::compile(parse_json(schema).value());
  if (!compiled)
    return "refused: " + compiled.error().message;
  std::string all;
  for (const auto& each : (*compiled)->problems(parse_json(given).value()))
    all += (all.empty() ? "" : "\n") + each;
  return all;
}

std::string coerced(std::string_view properties, std::string_view given) {
  return to_json(
      coerced_to_schema(parse_json(given).value(),
                        {{"properties", parse_json(properties).value()},
                         {"$defs", {{"n", {{"type", "integer"}}}}}}));
}

} // namespace

BOOST_AUTO_TEST_CASE(each_keyword_takes_what_fits_and_names_what_does_not) {
  struct example {
    const char* schema;
    const char* fitting;
    const char* unfitting;
    const char* words;
  };
  for (const auto& [schema, fitting, unfitting, words] : std::vector<example>{
           {R"({"type":"integer"})", "1.0", "1.5", "be an integer, not 1.5"},
           {R"({"type":["string",null]})", "null", "[]", "a string or null"},
           {R"({"type":"string","nullable":true})", "null", "1", "a string"},
           {R"({"enum":[1,{"a":1,"b":2}]})", R"({"b":2,"a":1})", "true",
            "one of [1,"},
           {R"({"const":null})", "null", "0", "be null, not 0"},
           {R"({"minimum":1})", "1", "0", "at least 1"},
           {R"({"maximum":9})", R"("10")", "18446744073709551615", "at most 9"},
           {R"({"exclusiveMinimum":1})", "2", "1", "above 1"},
           {R"({"maximum":1,"exclusiveMaximum":true})", "0", "1", "below 1"},
           {R"({"multipleOf":0.01})", "19.99", "0.005", "a multiple of"},
           {R"({"multipleOf":2})", "4", "4.5", "a multiple of 2"},
           {R"({"maxLength":2})", R"("éé")", R"("a\u0000b")", "2 characters"},
           {R"({"minLength":1})", R"("a")", R"("")", "at least 1 char"},
           {R"({"pattern":"^(?!\\.)\\S+$"})", R"("a.")", R"("a\n")", "matches"},
           {R"({"format":"date"})", R"("2024-02-29")", R"("2023-02-29")",
            "format 'date'"},
           {R"({"minItems":1})", "[1]", "[]", "at least 1 items, not 0"},
           {R"({"maxProperties":0})", "{}", R"({"a":1})", "at most 0 fields"},
           {R"({"uniqueItems":true})", R"([1,"1",true])", "[[1],[1.0]]",
            "twice"},
           {R"({"prefixItems":[{"type":"string"}],"items":false})", R"(["a"])",
            R"(["a",1])", "'[1]' is not allowed"},
           {R"({"items":[true],"additionalItems":{"const":1}})", "[0,1]",
            "[0,2]", "'[1]' must be 1"},
           {R"({"contains":{"const":1},"maxContains":1})", "[1,2]", "[1,1]",
            "at most 1 of its items"},
           {R"({"patternProperties":{"^x":true},"additionalProperties":false})",
            R"({"x1":1})", R"({"y":1})", "'y' is not allowed"},
           {R"({"propertyNames":{"maxLength":1}})", R"({"a":1})", R"({"ab":1})",
            "'ab' must have a name"},
           {R"({"dependentRequired":{"a":["b"]}})", R"({"b":1})", R"({"a":1})",
            "'b' is required beside 'a'"},
           {R"({"anyOf":[{"type":"integer"},{"type":"null"}]})", "null", "true",
            "an integer, not true; or the value must be null"},
           {R"({"oneOf":[{"minimum":1},{"maximum":2}]})", "3", "1", "only one"},
           {R"({"not":{"const":1}})", "2", "1", "must not fit"},
           {R"({"if":{"minimum":5},"then":{"const":7},"else":{"const":1}})",
            "7", "2", "must be 1"},
           {R"({"$defs":{"a/b":{"const":1}},"$ref":"#/$defs/a~1b"})", "1", "2",
            "must be 1"},
           {R"({"$defs":{"a":{"$anchor":"x","const":1}},"$ref":"#x"})", "1",
            "2", "must be 1"},
       })
    BOOST_TEST_CONTEXT(schema) {
      BOOST_TEST(misfits(schema, fitting) == "");
      BOOST_TEST(has(misfits(schema, unfitting), words));
    }
}

BOOST_AUTO_TEST_CASE(a_problem_says_where_it_is_and_few_are_listed) {
  const auto* tree = R"({"required":["name"],"properties":{
      "name":{"type":"string"},"kids":{"items":{"$ref":"#"}}}})";
  BOOST_TEST(misfits(tree, R"({"name":"a","kids":[{"name":7},{}]})") ==
             "'kids[0].name' must be a string, not 7\n"
             "'kids[1].name' is required");
  const auto many = misfits(tree, R"({"kids":[)" + times(500, "{},") + "{}]}");
  BOOST_TEST(std::ranges::count(many, '\n') == 7);
}

BOOST_AUTO_TEST_CASE(a_schema_that_is_wrong_or_cannot_be_checked_is_named) {
  for (const auto& [schema, words] :
       {std::pair{R"({"properties":{"a":{"type":"str"}}})",
                  "#/properties/a/type must be string, integer"},
        {R"({"properties":{"a":"string"}})", "#/properties/a must be a schema"},
        {R"({"required":"a"})", "#/required must be a list"},
        {R"({"minLength":-1})", "#/minLength must be a whole number"},
        {R"({"pattern":"("})", "#/pattern has '('"},
        {R"({"unevaluatedProperties":false})", "cannot check"},
        {R"({"$ref":"#/$defs/gone"})", "not in the schema"},
        {R"({"$ref":"https://example.invalid/s.json"})", "fetches none"},
        {R"({"anyOf":[{"$ref":"#"}]})", "refers to itself"}})
    BOOST_TEST(has(misfits(schema, "1"), words));
}

BOOST_AUTO_TEST_CASE(a_check_that_would_not_end_gives_up_and_is_no_pass) {
  const auto letters = '"' + times(60, "a") + "!\"";
  BOOST_TEST(
      has(misfits(R"({"not":{"pattern":"^(a+)+$"}})", letters), "costly"));
  std::string doubling = R"({"$ref":"#/$defs/0","$defs":{"60":true)";
  for (int at = 0; at < 60; ++at) {
    const auto next = R"({"$ref":"#/$defs/)" + std::to_string(at + 1) + "\"}";
    doubling.append(",\"" + std::to_string(at)).append(R"(":{"allOf":[)");
    doubling.append(next).append(",").append(next).append("]}");
  }
  BOOST_TEST(has(misfits(doubling + "}}", "1"), "costly"));
  const auto* nested = R"({"items":{"anyOf":[{"$ref":"#"}]}})";
  BOOST_TEST(misfits(nested, times(90, "[") + times(90, "]")) == "");
  BOOST_TEST(has(misfits(nested, times(200, "[") + times(200, "]")), "deep"));
}

BOOST_AUTO_TEST_CASE(arguments_are_converted_to_the_type_that_is_wanted) {
  BOOST_TEST(coerced(R"({"a":{"anyOf":[{"$ref":"#/$defs/n"},{"type":"null"}]},
      "b":{"type":"array","items":{"type":"number"}},"c":{"type":"string"},
      "d":{"enum":[1,2]},"e":{"type":"boolean"}})",
                     R"({"a":"5","b":"[\"1.5\"]","c":7,"d":"2","e":"true"})") ==
             R"({"a":5,"b":[1.5],"c":"7","d":2,"e":true})");
}

BOOST_AUTO_TEST_CASE(arguments_that_fit_or_cannot_are_left_alone) {
  const auto* given = R"({"a":"007","b":"5","c":"null","d":null,"e":"5"})";
  BOOST_TEST(
      coerced(R"({"a":{"type":"integer"},"b":{"type":["integer","string"]},
      "c":{"type":["integer","null"]},"d":{"type":"string"}})",
              given) == given);
  BOOST_TEST(coerced(R"({"a":{"type":"string","default":null}})",
                     R"({"a":null})") == "{}");
}

BOOST_AUTO_TEST_SUITE_END()
