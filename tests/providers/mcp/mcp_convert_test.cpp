#include "messages/text/text.hpp"
#include "providers/mcp/convert.hpp"
#include "providers/mcp/schema.hpp"
#include "tests/support/checks.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

tool_result shown(std::string_view json) {
  return mcp::result_of(
      mcp::parse_message(json).value_or(value{}),
      mcp::secrets{{.env = {{"KEY", "hunter2"}, {"DEBUG", "1"}}}});
}

std::string fitted(std::string_view json) {
  return to_json(mcp::fit_for_models(parse_json(json).value_or(value{})));
}

} // namespace

BOOST_AUTO_TEST_SUITE(what_an_mcp_server_sends)

BOOST_AUTO_TEST_CASE(text_parts_are_joined_and_others_get_a_line) {
  BOOST_TEST(shown(R"({"structuredContent":{"n":1},"content":[
      {"type":"text","text":"a"},
      {"type":"audio","data":"AA==","mimeType":"audio/wav"},
      {"type":"resource","resource":{"uri":"x:1","text":"b"}},
      {"type":"resource","resource":{"uri":"x:2","blob":"AA=="}},
      {"type":"resource_link","uri":"x:3"}, 7]})")
                 .text ==
             "a\n[audio audio/wav, not shown]\nb\n[resource x:2, not shown]\n"
             "[resource_link x:3]\n[content, not shown]\n{\"n\":1}");
}

BOOST_AUTO_TEST_CASE(structured_content_stands_in_for_missing_text) {
  BOOST_TEST(shown(R"({"content":[],"structuredContent":{"n":1}})").text ==
             R"({"n":1})");
}

BOOST_AUTO_TEST_CASE(structured_content_is_not_said_twice) {
  for (const auto& [structured, text] :
       {std::pair{R"({"n":1})", R"({ "n": 1 })"},
        {R"({"result":"7"})", "7"},
        {R"({"result":[7]})", "7"}})
    BOOST_TEST(shown(to_json({{"structuredContent", *parse_json(structured)},
                              {"content", value::array({{{"text", text}}})}}))
                   .text == text);
}

BOOST_AUTO_TEST_CASE(a_result_is_never_empty) {
  BOOST_TEST(shown(R"({"content":[{"text":""}]})").text == "(no output)");
}

BOOST_AUTO_TEST_CASE(a_picture_is_known_by_its_bytes) {
  const auto result = shown(R"({"content":[
      {"type":"image","mimeType":"image/png","data":"R0lG\nODlh"},
      {"type":"image","mimeType":"image/png","data":"AA=="}]})");
  BOOST_TEST(result.text == "[image image/png]\n[image image/png, not shown]");
  BOOST_TEST_REQUIRE(result.images.size() == 1U);
  BOOST_TEST(media_type(result.images[0].format) == "image/gif");
  BOOST_TEST(result.images[0].base64 == "R0lGODlh");
}

BOOST_AUTO_TEST_CASE(a_failed_result_begins_with_error_and_holds_no_secret) {
  const auto failed =
      shown(R"({"isError":true,"content":[{"text":"1 bad hunter2"}]})");
  BOOST_TEST(failed.failed);
  BOOST_TEST(failed.text == "Error: 1 bad ***");
  BOOST_TEST(shown(R"({"isError":true})").text.starts_with("Error: the tool"));
}

BOOST_AUTO_TEST_CASE(a_long_result_keeps_its_start_and_its_end) {
  const auto text =
      shown(R"({"content":[{"text":"<)" + times(50'000, "é") + ">\"}]}").text;
  BOOST_TEST(text.starts_with("<é"));
  BOOST_TEST(has(text, "[... 67236 bytes left out ...]"));
  BOOST_TEST(text.ends_with("é>"));
  BOOST_TEST(is_utf8(text));
}

BOOST_AUTO_TEST_CASE(broken_characters_do_not_lose_the_answer) {
  BOOST_TEST(shown("{\"content\":[{\"text\":\"\xFF \\ud83d\\ude00 \\\\ud83d "
                   "\\ud83d\"}]}")
                 .text == "� 😀 \\ud83d �");
}

BOOST_AUTO_TEST_CASE(any_schema_becomes_an_object_with_properties) {
  for (const char* poor : {"null", "true", R"({"$schema":"x","required":null})",
                           R"({"$ref":"#/"})", R"({"$ref":"#/a/b"})"})
    BOOST_TEST(fitted(poor) == R"({"type":"object","properties":{}})");
}

BOOST_AUTO_TEST_CASE(choices_at_the_top_of_a_schema_are_merged) {
  BOOST_TEST(fitted(R"({"$defs":{"p":{"properties":{"a":{}},"required":["a"]}},
      "allOf":[{"$ref":"#/$defs/p"}],
      "anyOf":[{"properties":{"b":{"type":"array"}},"required":["b"]}]})") ==
             R"({"$defs":{"p":{"properties":{"a":{}},"required":["a"]}},)"
             R"("type":"object","properties":{"a":{},)"
             R"("b":{"type":"array","items":{}}},"required":["a"]})");
}

BOOST_AUTO_TEST_SUITE_END()
