#include "providers/models/chat_reply.hpp"
#include "tests/support/checks.hpp"

using namespace troupe;
using namespace troupe::test;

BOOST_AUTO_TEST_SUITE(a_chat_reply)

namespace {

std::string summary(chat_reply& reply) {
  const auto read = reply.finish();
  if (!read)
    return (read.error().kind == fault::transient ? "retry: " : "fail: ") +
           read.error().message;
  auto text = read->text;
  for (const auto& call : read->calls)
    text += "<" + call.id + " " + call.name + " " + call.arguments + ">";
  return read->usage.input > 0 ? text + " +" + std::to_string(read->usage.input)
                               : text;
}

/// What the stream means, which must not depend on where it is split.
std::string meaning(std::string_view stream) {
  std::string first;
  for (std::size_t split = 0; split <= stream.size(); ++split) {
    chat_reply reply{2};
    reply.feed(stream.substr(0, split));
    reply.feed(stream.substr(split));
    const auto read = summary(reply);
    first = split == 0 ? read : first;
    BOOST_TEST_REQUIRE(read == first);
  }
  return first;
}

std::string delta(const std::string& fields) {
  return R"(data: {"choices":[{"delta":{)" + fields + "}}]}\n\n";
}

std::string piece(const std::string& fields, const std::string& function) {
  return delta(R"("tool_calls":[{)" + fields + R"("function":{)" + function +
               "}}]");
}

const std::string done = "data: [DONE]\n\n";

} // namespace

BOOST_AUTO_TEST_CASE(frames_without_content_are_passed_over) {
  BOOST_TEST(meaning(": waiting\r\n\r\ndata:{\"choices\":[]}\r\n\r\n" +
                     delta(R"("content":"é")") +
                     "data: {\"choices\":[{\"finish_reason\":\"stop\"}]}\r\r"
                     "data: {\"usage\":\r\ndata: {\"prompt_tokens\":5}}") ==
             "é +5");
}

BOOST_AUTO_TEST_CASE(interleaved_calls_are_assembled_by_index) {
  BOOST_TEST(
      meaning(
          piece(R"("index":0,"id":"a",)", R"("name":"f","arguments":"{")") +
          piece(R"("index":1,"id":"b",)", R"("name":"g","arguments":null)") +
          piece(R"("index":0,)", R"("arguments":"}")") + done) ==
      "<a f {}><b g {}>");
}

BOOST_AUTO_TEST_CASE(calls_that_share_an_index_or_lack_an_id_stay_apart) {
  BOOST_TEST(
      meaning(
          piece(R"("index":0,"id":"a",)", R"("name":"f","arguments":{"x":1})") +
          piece(R"("index":0,"id":"b",)", R"("name":"f","arguments":"")") +
          done) == R"(<a f {"x":1}><b f {}>)");
  const auto nameless = piece(R"("id":"",)", R"("name":"f","arguments":"{}")");
  BOOST_TEST(meaning(nameless + nameless + done) ==
             "<troupe_2_0 f {}><troupe_2_1 f {}>");
}

BOOST_AUTO_TEST_CASE(a_server_that_does_not_stream_is_understood) {
  BOOST_TEST(meaning(R"( {"choices":[{"message":{"content":"whole one"}}]})") ==
             "whole one");
}

BOOST_AUTO_TEST_CASE(a_broken_reply_is_never_a_success) {
  const auto partial = delta(R"("content":"par")");
  BOOST_TEST(meaning(partial).starts_with("retry"));
  BOOST_TEST(meaning(done).starts_with("retry"));
  BOOST_TEST(
      meaning("<html>hello</html>").ends_with("address: <html>hello</html>"));
  BOOST_TEST(
      meaning(delta(R"("role":"assistant")") + done).starts_with("retry"));
  BOOST_TEST(
      meaning(partial + R"(data: {"choices":[{"finish_reason":"tool_calls"}]})")
          .starts_with("retry"));
  BOOST_TEST(meaning(partial + "data: {\"cho\n\n" + done).starts_with("retry"));
  BOOST_TEST(
      meaning(partial + R"(data: {"error":{"code":502,"message":"gone"}})") ==
      "retry: gone");
  BOOST_TEST(
      meaning(
          R"(data: {"error":{"code":"insufficient_quota","message":"pay"}})") ==
      "fail: pay");
}

BOOST_AUTO_TEST_CASE(a_name_may_come_in_pieces) {
  BOOST_TEST(meaning(piece(R"("index":0,"id":"a",)", R"("name":"list_")") +
                     piece(R"("index":0,)", R"("name":"files")") + done) ==
             "<a list_files {}>");
}

BOOST_AUTO_TEST_SUITE_END()
