#include "tests/providers/models/wire/streams.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

struct request_fixture {
  std::string body(const wire_format& format, quirks server = {}) const {
    return encoded(format, {choice, owned_request{request, "here"}, server});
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

BOOST_AUTO_TEST_CASE(sends_the_texts_of_a_message_as_one) {
  add_a_turn();
  const auto large = times(2000, "a\n\"");
  auto whole = request;
  for (std::size_t at = 0; at < whole.messages.size(); ++at) {
    auto& content = request.messages[at].content;
    for (const auto& more : {std::string{"é"}, large, std::string{}, large})
      content.append({share(more)});
    whole.messages[at].content = share(joined_text(content));
  }
  for (const auto* format : wire_formats)
    BOOST_TEST(value::parse(body(*format)) ==
               value::parse(encoded(*format, {choice, {whole, "here"}})));
  BOOST_TEST(has(body(chat_format), R"("content":"uéa\n\"a)"));
}

BOOST_AUTO_TEST_CASE(shows_images_where_its_format_takes_them) {
  add_a_turn();
  request.messages[1].content.append({share("QQ=="), image_format::png});
  request.messages[3].content.append({share("Qg=="), image_format::gif});
  const auto chat = part(chat_format, "messages");
  BOOST_TEST(has(
      chat,
      R"([{"type":"text","text":"u"},{"type":"image_url","image_url":{"url":"data:image/png;base64,QQ=="}}])"));
  BOOST_TEST(chat.ends_with(
      R"({"role":"tool","content":"1\n[The image follows.]","tool_call_id":"a"},)"
      R"({"role":"tool","content":"2","tool_call_id":"b"},)"
      R"({"role":"user","content":[{"type":"text","text":"From the tool call a:"},)"
      R"({"type":"image_url","image_url":{"url":"data:image/gif;base64,Qg=="}}]}])"));
  BOOST_TEST(has(
      part(responses_format, "input"),
      R"("output":[{"type":"input_text","text":"1"},{"type":"input_image","detail":"auto","image_url":"data:image/gif;base64,Qg=="}]})"));
  BOOST_TEST(has(
      part(messages_format, "messages"),
      R"("content":[{"type":"text","text":"1"},{"type":"image","source":{"type":"base64","media_type":"image/gif","data":"Qg=="}}]})"));
  for (const auto* format : wire_formats) {
    BOOST_TEST(has(body(*format), "QQ=="));
    BOOST_TEST(!has(body(*format, {quirk::no_images}), "=="));
    BOOST_TEST(has(body(*format, {quirk::no_images}), "cannot see images"));
  }
}

BOOST_AUTO_TEST_CASE(holds_nothing_that_a_server_would_refuse) {
  request.messages.push_back({speaker::assistant, share(" ")});
  request.messages.push_back({speaker::user, share("")});
  request.messages.push_back(
      {speaker::assistant, share(""), {{"a b", "ls -la " + times(70, "x")}}});
  request.messages.push_back({.from = speaker::tool, .answers = "a b"});
  for (const auto* format : wire_formats) {
    const auto sent = to_json(value::parse(body(*format)));
    BOOST_TEST(has(sent, "\"ls_-la_" + times(57, "x") + '"'));
    for (const auto* wrong : {":\"\"", ":\" \"", "a b"})
      BOOST_TEST(!has(sent, wrong), sent);
  }
  const auto turns = value::parse(part(chat_format, "messages"));
  BOOST_TEST(turns[4]["tool_calls"][0]["id"] == turns[5]["tool_call_id"]);
}

BOOST_AUTO_TEST_CASE(is_strict_only_about_a_schema_that_allows_it) {
  const auto is_strict = [this](const std::string& inner) {
    request.output_schema = parsed(
        R"({"type":"object","additionalProperties":false,"required":["a"],"properties":{"a":)" +
        inner + "}}");
    const bool in_chat = has(body(chat_format), R"("strict":true)");
    const bool in_responses = has(body(responses_format), R"("strict":true)");
    BOOST_TEST(in_responses == in_chat);
    return in_chat;
  };
  BOOST_TEST(
      is_strict(R"({"type":"array","items":{"type":["string","null"]}})"));
  BOOST_TEST(!has(body(chat_format, {quirk::no_strict_schema}), "strict"));
  for (
      const auto* loose :
      {"{}", R"({"type":"array"})", R"({"type":"object","properties":{}})",
       R"({"type":"object","additionalProperties":false,"properties":{"b":{"type":"null"}}})",
       R"({"type":"string"},"optional":{"type":"string"})"})
    BOOST_TEST(!is_strict(loose), loose);
}

BOOST_AUTO_TEST_CASE(keeps_a_schema_from_stopping_its_calls) {
  request.output_schema = parsed(R"({"type":"object"})");
  const quirks ollama{quirk::schema_stops_calls};
  BOOST_TEST(has(body(chat_format, ollama), "response_format"));
  request.tools = {&offered};
  BOOST_TEST(!has(body(chat_format, ollama), "response_format"));
  BOOST_TEST(has(body(chat_format, ollama), "fits this JSON Schema"));
  request.choice = tool_choice::none;
  BOOST_TEST(has(body(chat_format, ollama), "response_format"));
}

BOOST_AUTO_TEST_CASE(says_nothing_of_the_schema_while_a_call_is_forced) {
  request.output_schema = parsed(R"({"type":"object"})");
  request.tools = {&offered};
  request.choice = tool_choice::required;
  BOOST_TEST(!has(body(chat_format), "response_format"));
  BOOST_TEST(!has(body(chat_format), "fits this JSON Schema"));
  BOOST_TEST(has(body(chat_format, {quirk::schema_stops_calls}),
                 "fits this JSON Schema"));
}

BOOST_AUTO_TEST_SUITE_END()
