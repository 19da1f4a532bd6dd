#include "tests/providers/models/wire/streams.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

struct request_fixture {
  std::string body(const wire_format& format, quirks server = {}) const {
    return format.encode({choice, owned_request{request, "here"}, server});
  }

  std::string part(const wire_format& format, std::string_view name,
                   quirks server = {}) const {
    return to_json(field(value::parse(body(format, server)), name));
  }

  void add_a_turn(shared_value provider_state = nullptr) {
    request.tools = {&offered};
    request.messages.push_back(
        {.from = speaker::assistant,
         .content = share(""),
         .calls = {{"a", "f", R"({"x":1})"}, {"b", "f", "{\"cut"}},
         .provider_state = std::move(provider_state)});
    request.messages.push_back(
        {.from = speaker::tool, .content = share("1"), .answers = "a"});
    request.messages.push_back({.from = speaker::tool,
                                .content = share("2"),
                                .answers = "b",
                                .failed = true});
  }

  const tool_spec offered{"f", "Does f.", {{"type", "object"}}};
  model_choice choice{.name = "m"};
  model_request request{
      .messages = {{speaker::system, share("s")}, {speaker::user, share("u")}}};
};

shared_value parsed(std::string_view json) {
  return share(value::parse(json));
}

} // namespace

BOOST_FIXTURE_TEST_SUITE(a_request, request_fixture)

BOOST_AUTO_TEST_CASE(
    for_responses_stores_nothing_and_echoes_reasoning_in_place) {
  add_a_turn(tag_state(
      "here", "responses",
      value::parse(
          R"([{"type":"reasoning"},{"type":"function_call","id":"fc"}])")));
  choice.max_tokens = 9;
  request.choice = tool_choice::required;
  BOOST_TEST(
      body(responses_format) ==
      R"({"model":"m","stream":true,"store":false,"include":["reasoning.encrypted_content"],)"
      R"("max_output_tokens":9,"tool_choice":"required","tools":[{"type":"function","name":"f",)"
      R"("description":"Does f.","strict":false,"parameters":{"type":"object"}}],"input":[)"
      R"({"type":"message","role":"system","content":"s"},{"type":"message","role":"user","content":"u"},)"
      R"({"type":"reasoning"},)"
      R"({"type":"function_call","id":"fc","call_id":"a","name":"f","arguments":"{\"x\":1}"},)"
      R"({"type":"function_call","call_id":"b","name":"f","arguments":"{}"},)"
      R"({"type":"function_call_output","call_id":"a","output":"1"},)"
      R"({"type":"function_call_output","call_id":"b","output":"2"}]})");
}

BOOST_AUTO_TEST_CASE(for_messages_groups_results_and_marks_what_to_cache) {
  add_a_turn(tag_state(
      "here", "messages",
      value::parse(
          R"([{"type":"thinking"},{"type":"tool_use"},{"type":"redacted_thinking"}])")));
  request.choice = tool_choice::required;
  BOOST_TEST(
      body(messages_format) ==
      R"({"model":"m","stream":true,"max_tokens":16384,"tool_choice":{"type":"any"},)"
      R"("tools":[{"name":"f","description":"Does f.","input_schema":{"type":"object"}}],)"
      R"("system":[{"type":"text","text":"s","cache_control":{"type":"ephemeral"}}],"messages":[)"
      R"({"role":"user","content":[{"type":"text","text":"u"}]},{"role":"assistant","content":[)"
      R"({"type":"thinking"},{"type":"tool_use","id":"a","name":"f","input":{"x":1}},)"
      R"({"type":"redacted_thinking"},{"type":"tool_use","id":"b","name":"f","input":{}}]},)"
      R"({"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"1"},)"
      R"({"type":"tool_result","tool_use_id":"b","content":"2","is_error":true,)"
      R"("cache_control":{"type":"ephemeral"}}]}]})");
  BOOST_TEST(
      !has(body(messages_format, {quirk::no_cache_marks}), "cache_control"));
}

BOOST_AUTO_TEST_CASE(for_messages_has_no_blank_block) {
  request.messages = {{speaker::system, share("")},
                      {speaker::user, share(" ")}};
  BOOST_TEST(part(messages_format, "system") == "null");
  BOOST_TEST(
      part(messages_format, "messages") ==
      R"-([{"role":"user","content":[{"type":"text","text":"(empty)"}]}])-");
}

BOOST_AUTO_TEST_CASE(for_chat_echoes_state_on_the_message_and_on_its_call) {
  add_a_turn(tag_state(
      "here", "chat",
      value::parse(
          R"({"message":{"reasoning_content":"r1"},"calls":[null,{"extra_content":"s1"}]})")));
  BOOST_TEST(has(
      part(chat_format, "messages"),
      R"({"role":"assistant","content":null,"reasoning_content":"r1","tool_calls":[)"
      R"({"id":"a","type":"function","function":{"name":"f","arguments":"{\"x\":1}"}},)"
      R"({"id":"b","type":"function","function":{"name":"f","arguments":"{}"},"extra_content":"s1"}]})"));
}

BOOST_AUTO_TEST_CASE(leaves_out_state_from_another_origin_or_format) {
  add_a_turn(
      tag_state("there", "messages", value::parse(R"([{"type":"thinking"}])")));
  add_a_turn(
      tag_state("here", "responses", value::parse(R"([{"type":"thinking"}])")));
  BOOST_TEST(!has(body(messages_format), "thinking"));
}

BOOST_AUTO_TEST_CASE(puts_a_schema_where_its_format_takes_it) {
  const std::string schema =
      R"({"type":"object","properties":{"a":{"items":{"properties":{}}}}})";
  request.output_schema = parsed(schema);
  BOOST_TEST(
      part(chat_format, "response_format") ==
      R"({"type":"json_schema","json_schema":{"name":"output","schema":)" +
          schema + "}}");
  BOOST_TEST(
      part(responses_format, "text") ==
      R"({"format":{"type":"json_schema","name":"output","strict":false,"schema":)" +
          schema + "}}");
  BOOST_TEST(
      part(messages_format, "output_config") ==
      R"({"format":{"type":"json_schema","schema":{"type":"object","properties":{"a":{"items":)"
      R"({"properties":{},"additionalProperties":false}}},"additionalProperties":false}}})");
  for (const auto* format : wire_formats) {
    BOOST_TEST(!has(body(*format), "fits this JSON Schema"));
    BOOST_TEST(!has(body(*format, {quirk::no_schema}), "json_schema"));
    BOOST_TEST(has(body(*format, {quirk::no_schema}), "fits this JSON Schema"));
  }
}

BOOST_AUTO_TEST_CASE(asks_in_words_for_a_list_where_only_objects_are_taken) {
  request.output_schema = parsed(R"({"type":"array"})");
  for (const auto* format : {&responses_format, &messages_format}) {
    BOOST_TEST(!has(body(*format), "json_schema"));
    BOOST_TEST(has(body(*format), R"(Schema:\n{\"type\":\"array\"})"));
  }
}

BOOST_AUTO_TEST_CASE(takes_more_fields_and_loses_those_set_to_null) {
  choice.max_tokens = 9;
  choice.extra_body = parsed(
      R"({"stream_options":null,"reasoning_effort":"high","max_completion_tokens":5})");
  BOOST_TEST(
      body(chat_format)
          .starts_with(
              R"({"model":"m","stream":true,"reasoning_effort":"high","max_completion_tokens":5,"messages")"));
  BOOST_TEST(part(responses_format, "reasoning") == R"({"effort":"high"})");
  BOOST_TEST(part(responses_format, "reasoning_effort") == "null");
  BOOST_TEST(part(responses_format, "max_output_tokens") == "5");
}

BOOST_AUTO_TEST_CASE(sends_every_part_of_a_message_in_order) {
  request.messages.push_back(
      {speaker::assistant, share("a"), {{"c", "f", "{}"}}});
  request.messages.push_back(
      {.from = speaker::tool, .content = share("t"), .answers = "c"});
  for (auto& message : request.messages)
    message.content.append({share("2")});
  BOOST_TEST(
      part(chat_format, "messages") ==
      R"([{"role":"system","content":"s\n\n2"},)"
      R"({"role":"user","content":[{"type":"text","text":"u"},{"type":"text","text":"2"}]},)"
      R"({"role":"assistant","content":[{"type":"text","text":"a"},{"type":"text","text":"2"}],)"
      R"("tool_calls":[{"id":"c","type":"function","function":{"name":"f","arguments":"{}"}}]},)"
      R"({"role":"tool","content":[{"type":"text","text":"t"},{"type":"text","text":"2"}],"tool_call_id":"c"}])");
  BOOST_TEST(
      part(responses_format, "input") ==
      R"([{"type":"message","role":"system","content":"s\n\n2"},)"
      R"({"type":"message","role":"user","content":[{"type":"input_text","text":"u"},{"type":"input_text","text":"2"}]},)"
      R"({"type":"message","role":"assistant","content":[{"type":"output_text","text":"a"},{"type":"output_text","text":"2"}]},)"
      R"({"type":"function_call","call_id":"c","name":"f","arguments":"{}"},)"
      R"({"type":"function_call_output","call_id":"c","output":[{"type":"input_text","text":"t"},{"type":"input_text","text":"2"}]}])");
  BOOST_TEST(
      part(messages_format, "messages", {quirk::no_cache_marks}) ==
      R"([{"role":"user","content":[{"type":"text","text":"u"},{"type":"text","text":"2"}]},)"
      R"({"role":"assistant","content":[{"type":"text","text":"a"},{"type":"text","text":"2"},)"
      R"({"type":"tool_use","id":"c","name":"f","input":{}}]},)"
      R"({"role":"user","content":[{"type":"tool_result","tool_use_id":"c",)"
      R"("content":[{"type":"text","text":"t"},{"type":"text","text":"2"}]}]}])");
}

BOOST_AUTO_TEST_SUITE_END()
