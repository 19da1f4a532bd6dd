#include "tests/providers/models/wire/streams.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(a_messages_reply)

namespace {

std::string meaning(std::string_view stream) {
  return test::meaning(messages_format, stream);
}

std::string block(int index, const std::string& fields) {
  return event("content_block_start", R"("index":)" + std::to_string(index) +
                                          R"(,"content_block":{)" + fields +
                                          "}");
}

std::string delta(int index, const std::string& fields) {
  return event("content_block_delta", R"("index":)" + std::to_string(index) +
                                          R"(,"delta":{)" + fields + "}");
}

std::string stop(const std::string& reason) {
  return event("message_delta", R"("delta":{"stop_reason":")" + reason +
                                    R"("},"usage":{"output_tokens":6})") +
         event("message_stop");
}

const auto text = block(0, R"("type":"text","text":"")") +
                  delta(0, R"("type":"text_delta","text":"hé")");
const auto call =
    block(3, R"("type":"tool_use","id":"a","name":"f","input":{})");
const auto half =
    delta(3, R"("type":"input_json_delta","partial_json":"{\"x\"")");

} // namespace

BOOST_AUTO_TEST_CASE(input_includes_what_the_cache_read_and_wrote) {
  BOOST_TEST(
      meaning(
          event(
              "message_start",
              R"("message":{"content":[],"usage":{"input_tokens":1,"output_tokens":1,"cache_creation_input_tokens":20,"cache_read_input_tokens":300}})") +
          event("ping") + text + event("something_new") + stop("end_turn")) ==
      "hé +321/6/300");
}

BOOST_AUTO_TEST_CASE(calls_are_assembled_and_may_have_no_input) {
  BOOST_TEST(
      meaning(call + half +
              block(4, R"("type":"tool_use","id":"b","name":"g","input":{})") +
              delta(3, R"("type":"input_json_delta","partial_json":":1}")") +
              stop("tool_use")) == R"(<a f {"x":1}><b g {}>)");
}

BOOST_AUTO_TEST_CASE(signed_and_redacted_thinking_is_carried_in_order) {
  const auto stream = block(1, R"("type":"thinking","thinking":"")") +
                      delta(1, R"("type":"signature_delta","signature":"s")") +
                      block(2, R"("type":"redacted_thinking","data":"d")") +
                      text + call + stop("tool_use");
  BOOST_TEST(meaning(stream) == "hé<a f {}>");
  BOOST_TEST(
      state_after(messages_format, stream) ==
      R"([{"type":"thinking","thinking":"","signature":"s"},{"type":"redacted_thinking","data":"d"},{"type":"text","text":"hé"},{"type":"tool_use"}])");
}

BOOST_AUTO_TEST_CASE(a_call_at_the_token_limit_is_not_made_whole) {
  BOOST_TEST(meaning(call + half + stop("max_tokens")) ==
             R"(<a f {"x"> (cut))");
  BOOST_TEST(meaning(call + stop("max_tokens")) == "<a f > (cut)");
}

BOOST_AUTO_TEST_CASE(a_broken_reply_is_never_a_success) {
  BOOST_TEST(meaning(text).starts_with("retry"));
  BOOST_TEST(meaning(text + stop("tool_use")).starts_with("retry"));
  BOOST_TEST(meaning(half + stop("end_turn")).starts_with("retry"));
  BOOST_TEST(
      meaning(call + stop("schema_enforcement_failed")).starts_with("retry"));
  BOOST_TEST(meaning(text + stop("refusal")).starts_with("fail"));
  BOOST_TEST(meaning(text + stop("model_context_window_exceeded"))
                 .starts_with("overflow"));
  BOOST_TEST(
      meaning(
          text +
          event("error",
                R"("error":{"type":"overloaded_error","message":"busy"})")) ==
      "retry: busy");
}

BOOST_AUTO_TEST_CASE(a_server_that_does_not_stream_is_understood) {
  BOOST_TEST(
      meaning(
          R"({"type":"message","stop_reason":"tool_use","content":[{"type":"text","text":"t"},{"type":"tool_use","id":"a","name":"f","input":{"x":1}}]})") ==
      R"(t<a f {"x":1}>)");
}

BOOST_AUTO_TEST_CASE(text_counts_as_progress_and_a_ping_does_not) {
  const auto reader = messages_format.read(usual_question());
  BOOST_TEST(reader->feed(text));
  BOOST_TEST(!reader->feed(event("ping")));
  BOOST_TEST(
      reader->feed(delta(1, R"("type":"thinking_delta","thinking":"t")")));
}

BOOST_AUTO_TEST_SUITE_END()
