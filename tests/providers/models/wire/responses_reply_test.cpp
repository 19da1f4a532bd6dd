#include "tests/providers/models/wire/streams.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(a_responses_reply)

namespace {

std::string meaning(std::string_view stream) {
  return test::meaning(responses_format, stream);
}

std::string item(const std::string& stage, const std::string& json) {
  return event("response.output_item." + stage, R"("item":)" + json);
}

std::string completed(const std::string& fields = "") {
  return event("response.completed", R"("response":{)" + fields + "}");
}

std::string call(const std::string& id, const std::string& arguments) {
  return R"({"type":"function_call","id":"fc_)" + id + R"(","call_id":")" + id +
         R"(","name":"f","arguments":")" + arguments + R"("})";
}

std::string more(const std::string& id, const std::string& arguments) {
  return event("response.function_call_arguments.delta",
               R"("item_id":"fc_)" + id + R"(","delta":")" + arguments + '"');
}

std::string message(const std::string& phase, const std::string& words) {
  return R"({"type":"message","phase":")" + phase +
         R"(","content":[{"text":")" + words + R"("}]})";
}

const auto text = event("response.output_text.delta", R"("delta":"hé")");

} // namespace

BOOST_AUTO_TEST_CASE(text_comes_with_its_usage) {
  BOOST_TEST(
      meaning(
          event("response.created") + text +
          completed(
              R"("usage":{"input_tokens":9,"output_tokens":2,"input_tokens_details":{"cached_tokens":4}})")) ==
      "hé +9/2/4");
}

BOOST_AUTO_TEST_CASE(a_call_runs_once_however_many_times_it_is_told) {
  const auto whole = call("a", "{ }");
  const auto deltas = item("added", call("a", "")) + more("a", "{ }");
  const auto last = completed(R"("output":[)" + whole + "]");
  BOOST_TEST(meaning(deltas + item("done", whole) + last) == "<a f { }>");
  BOOST_TEST(meaning(deltas + completed()) == "<a f { }>");
  BOOST_TEST(meaning(item("done", whole) + item("done", whole) + completed()) ==
             "<a f { }>");
  BOOST_TEST(meaning(last) == "<a f { }>");
}

BOOST_AUTO_TEST_CASE(interleaved_calls_stay_apart) {
  BOOST_TEST(meaning(item("added", call("a", "")) +
                     item("added", call("b", "")) + more("a", "[1") +
                     more("b", "[2]") + more("a", "]") + completed()) ==
             "<a f [1]><b f [2]>");
}

BOOST_AUTO_TEST_CASE(reasoning_is_carried_as_it_was_when_done) {
  const std::string thought =
      R"({"type":"reasoning","id":"r","summary":[],"encrypted_content":"whole"})";
  const auto stream =
      item("added",
           R"({"type":"reasoning","id":"r","encrypted_content":"wh"})") +
      item("done", thought) + item("done", call("a", "{}")) + completed();
  BOOST_TEST(meaning(stream) == "<a f {}>");
  BOOST_TEST(state_after(responses_format, stream) ==
             "[" + thought + R"(,{"type":"function_call","id":"fc_a"}])");
}

BOOST_AUTO_TEST_CASE(reasoning_that_is_only_an_id_is_left_behind) {
  BOOST_TEST(state_after(responses_format,
                         item("done", R"({"type":"reasoning","id":"r"})") +
                             item("done", call("a", "{}")) + completed()) ==
             "nothing");
}

BOOST_AUTO_TEST_CASE(commentary_is_carried_but_is_no_part_of_a_final_answer) {
  const auto stream = item("done", message("commentary", "hm")) +
                      item("done", message("final_answer", "42")) + completed();
  BOOST_TEST(meaning(stream) == "42");
  BOOST_TEST(
      has(state_after(responses_format, stream), message("commentary", "hm")));
}

BOOST_AUTO_TEST_CASE(a_broken_reply_is_never_a_success) {
  const auto incomplete = [](const std::string& why) {
    return event("response.incomplete",
                 R"("response":{"incomplete_details":{"reason":")" + why +
                     R"("}})");
  };
  BOOST_TEST(meaning(text).starts_with("retry"));
  BOOST_TEST(meaning(text + data("[DONE]")).starts_with("retry"));
  BOOST_TEST(meaning(text + incomplete("max_output_tokens")) == "hé (cut)");
  BOOST_TEST(meaning(text + incomplete("content_filter")).starts_with("fail"));
  BOOST_TEST(
      meaning(text + event("error",
                           R"("code":"rate_limit_exceeded","message":"m")")) ==
      "slow down: m");
  BOOST_TEST(
      meaning(event(
          "response.failed",
          R"("response":{"error":{"code":"context_length_exceeded","message":"m"}})")) ==
      "overflow: m");
}

BOOST_AUTO_TEST_CASE(a_server_that_does_not_stream_is_understood) {
  BOOST_TEST(
      meaning(
          R"({"object":"response","status":"completed","error":null,"output":[)" +
          message("", "t") + "," + call("a", "{}") + "]}") == "t<a f {}>");
}

BOOST_AUTO_TEST_SUITE_END()
