#include "tests/providers/models/wire/streams.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(a_chat_reply)

namespace {

std::string meaning(std::string_view stream) {
  return test::meaning(chat_format, stream);
}

std::string delta(const std::string& fields) {
  return R"(data: {"choices":[{"delta":{)" + fields + "}}]}\n\n";
}

std::string piece(const std::string& fields, const std::string& function) {
  return delta(R"("tool_calls":[{)" + fields + R"("function":{)" + function +
               "}}]");
}

std::string finish(const std::string& reason) {
  return data(R"({"choices":[{"finish_reason":")" + reason + R"("}]})");
}

const std::string done = "data: [DONE]\n\n";

} // namespace

BOOST_AUTO_TEST_CASE(frames_without_content_are_passed_over) {
  BOOST_TEST(meaning(": waiting\r\n\r\ndata:{\"choices\":[]}\r\n\r\n" +
                     delta(R"("content":"é")") +
                     "data: {\"choices\":[{\"finish_reason\":\"stop\"}]}\r\r"
                     "data: {\"usage\":\r\ndata: {\"prompt_tokens\":5}}") ==
             "é +5/0/0");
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

BOOST_AUTO_TEST_CASE(usage_that_comes_last_is_counted_with_its_cached_part) {
  BOOST_TEST(
      meaning(
          delta(R"("content":"hi")") + finish("stop") +
          data(R"({"choices":[{}]})") +
          data(
              R"({"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":"2","prompt_tokens_details":{"cached_tokens":4.0}}})") +
          done) == "hi +9/2/4");
}

BOOST_AUTO_TEST_CASE(
    a_call_with_no_index_no_id_and_the_wrong_finish_still_runs) {
  BOOST_TEST(meaning(piece(R"("id":"",)", R"("name":"f","arguments":"{\"pa")") +
                     piece("", R"("arguments":"th\":1}")") + finish("stop")) ==
             R"(<troupe_2_0 f {"path":1}>)");
}

BOOST_AUTO_TEST_CASE(pieces_find_their_call_when_the_id_or_the_index_drifts) {
  const auto start =
      piece(R"("index":0,"id":"a",)", R"("name":"f","arguments":"{")");
  BOOST_TEST(meaning(start +
                     piece(R"("index":0,"id":"z",)", R"("arguments":"}")") +
                     done) == "<a f {}>");
  BOOST_TEST(meaning(start +
                     piece(R"("index":1,"id":"a",)", R"("arguments":"}")") +
                     done) == "<a f {}>");
  BOOST_TEST(
      meaning(start +
              piece(R"("index":0,"id":"a",)", R"("name":"f","arguments":"}")") +
              done) == "<a f {}>");
}

BOOST_AUTO_TEST_CASE(an_id_may_come_after_the_name) {
  BOOST_TEST(meaning(piece(R"("index":0,)", R"("name":"f")") +
                     piece(R"("index":0,"id":"a",)",
                           R"("name":"f","arguments":"{}")") +
                     done) == "<a f {}>");
}

BOOST_AUTO_TEST_CASE(a_call_that_is_told_twice_runs_once) {
  const auto whole =
      piece(R"("index":0,"id":"a",)", R"("name":"f","arguments":"{\"x\":1}")");
  BOOST_TEST(meaning(whole + whole + done) == R"(<a f {"x":1}>)");
  BOOST_TEST(
      meaning(
          whole +
          data(
              R"({"choices":[{"message":{"tool_calls":[{"function":{"name":"f"}}]}}]})") +
          done) == R"(<a f {"x":1}>)");
}

BOOST_AUTO_TEST_CASE(different_calls_under_one_id_get_ids_of_their_own) {
  BOOST_TEST(
      meaning(piece(R"("id":"a",)", R"("name":"f","arguments":{"x":1})") +
              piece(R"("id":"a",)", R"("name":"f","arguments":{"x":2})") +
              done) == R"(<a f {"x":1}><troupe_2_1 f {"x":2}>)");
}

BOOST_AUTO_TEST_CASE(two_whole_names_are_not_joined_into_one) {
  BOOST_TEST(meaning(piece(R"("index":0,)", R"("name":"f")") +
                     piece(R"("index":0,)", R"("name":"g")") + done) ==
             "<troupe_2_0 f {}><troupe_2_1 g {}>");
}

BOOST_AUTO_TEST_CASE(arguments_in_a_wrapping_are_read) {
  BOOST_TEST(
      meaning(piece(R"("id":"a",)", R"("name":"f","arguments":"\"{}\"")") +
              done) == "<a f {}>");
  BOOST_TEST(meaning(piece(R"("id":"a",)", R"("name":"f","arguments":"{}")") +
                     piece("", R"("arguments":"{\"x\":1}")") + done) ==
             R"(<a f {"x":1}>)");
  BOOST_TEST(
      meaning(delta(R"("function_call":{"name":"f","arguments":"null"})") +
              done) == "<troupe_2_0 f {}>");
}

BOOST_AUTO_TEST_CASE(arguments_that_were_cut_are_not_repaired) {
  const auto cut =
      piece(R"("id":"a",)", R"("name":"f","arguments":"{\"c\":\"rm")");
  BOOST_TEST(meaning(cut).starts_with("retry"));
  BOOST_TEST(meaning(cut + finish("length")) == R"(<a f {"c":"rm> (cut))");
  BOOST_TEST(meaning(piece(R"("id":"a",)", R"("name":"f")") +
                     finish("length")) == "<a f > (cut)");
}

BOOST_AUTO_TEST_CASE(reasoning_is_carried_and_is_no_part_of_the_text) {
  const auto stream =
      delta(R"("reasoning_content":"r")") +
      delta(R"("reasoning_content":"1","content":"hi")") +
      piece(R"("id":"a","extra_content":{"s":1},)", R"("name":"f")") + done;
  BOOST_TEST(meaning(stream) == "hi<a f {}>");
  BOOST_TEST(
      to_json(*read(chat_format, {stream}).value().provider_state) ==
      R"({"origin":"here","api":"chat","state":{"message":{"reasoning_content":"r1"},"calls":[{"extra_content":{"s":1}}]}})");
  BOOST_TEST(state_after(chat_format, delta(R"("content":"hi")") + done) ==
             "nothing");
}

BOOST_AUTO_TEST_CASE(a_signed_block_that_came_in_pieces_is_carried_whole) {
  const auto detail = [](const std::string& fields) {
    return delta(R"("reasoning_details":[{"type":"t",)" + fields + "}]");
  };
  BOOST_TEST(
      state_after(chat_format, detail(R"("text":"a")") +
                                   detail(R"("text":"b")") +
                                   detail(R"("signature":"s")") +
                                   detail(R"("text":"c")") + finish("stop")) ==
      R"({"message":{"reasoning_details":[{"type":"t","text":"ab","signature":"s"},{"type":"t","text":"c"}]},"calls":[]})");
}

BOOST_AUTO_TEST_CASE(events_need_no_blank_line_between_them) {
  const std::string text = R"({"choices":[{"delta":{"content":"a"}}]})";
  BOOST_TEST(meaning("data: " + text + "\ndata: " + text +
                     "\ndata: [DONE]\n") == "aa");
  BOOST_TEST(meaning(text + "\n" +
                     R"({"choices":[{"finish_reason":"stop"}]})") == "a");
}

BOOST_AUTO_TEST_CASE(an_error_is_found_wherever_the_stream_puts_it) {
  BOOST_TEST(
      meaning(data(R"({"choices":[{"error":{"code":429,"message":"m"}}]})")) ==
      "slow down: m");
  BOOST_TEST(meaning("event: error\ndata: it broke\n\n") == "retry: it broke");
  BOOST_TEST(
      meaning("error: {\"code\":400,\"message\":\"prompt too long\"}\n\n") ==
      "overflow: prompt too long");
  BOOST_TEST(meaning(R"([{"error":{"code":404,"message":"m"}}])") == "fail: m");
  BOOST_TEST(meaning(delta(R"("content":"par")") +
                     finish("insufficient_system_resource"))
                 .starts_with("retry"));
}

BOOST_AUTO_TEST_CASE(calls_with_no_ids_that_open_with_bare_names_stay_apart) {
  const auto opening = piece("", R"("name":"f","arguments":"")");
  BOOST_TEST(meaning(opening + piece("", R"("arguments":{"x":1})") + opening +
                     piece("", R"("arguments":{"x":2})") + opening + done) ==
             R"(<troupe_2_0 f {"x":1}><troupe_2_1 f {"x":2}>)");
  BOOST_TEST(meaning(piece(R"("function":{"name":"f","arguments":""}},{)",
                           R"("name":"f","arguments":{"x":1})") +
                     done) == R"(<troupe_2_0 f {}><troupe_2_1 f {"x":1}>)");
}

BOOST_AUTO_TEST_CASE(a_call_that_is_repeated_in_another_spelling_is_one_call) {
  BOOST_TEST(
      meaning(piece(R"("id":"a",)", R"("name":"f","arguments":"{\"x\": 1}")") +
              piece(R"("id":"a",)", R"("name":"f","arguments":{"x":1})") +
              done) == R"(<a f {"x": 1}>)");
}

BOOST_AUTO_TEST_CASE(reasoning_that_is_counted_only_in_the_total_is_output) {
  BOOST_TEST(has(
      meaning(
          R"({"choices":[{"message":{"content":"a"}}],"usage":)"
          R"({"prompt_tokens":10,"completion_tokens":5,"total_tokens":1015}})"),
      "+10/1005"));
}

BOOST_AUTO_TEST_CASE(a_chunk_that_is_much_like_the_last_hides_nothing) {
  const auto chunk = [](const std::string& opening, const std::string& text,
                        const std::string& ending = "") {
    return data("{" + opening + R"("choices":[{"delta":{"content":")" + text +
                "\"}}]" + ending + "}");
  };
  const std::string usual = R"("id":"x", "usage":null, )";
  const auto start = chunk(usual, "a") + chunk(usual, "b");
  BOOST_TEST(meaning(start + chunk(R"("id":"y",)", "c") + chunk(usual, "d") +
                     chunk(usual, "e", R"(,"usage":{"prompt_tokens":3})") +
                     done) == "abcde +3/0/0");
  BOOST_TEST(meaning(start + chunk(usual, "c", R"(,"error":"m")")) ==
             "retry: m");
  BOOST_TEST(meaning(start + chunk(usual, "c", ",") + done) ==
             "retry: the reply was not valid JSON");
  const auto both = delta(R"("reasoning_content":"r","content":"a")");
  const auto thought = delta(R"("reasoning_content":"t","content":null)");
  BOOST_TEST(
      has(state_after(chat_format, both + both + thought + thought + done),
          "rrtt"));
  const auto nested = chunk(R"("x":{"a":1,"choices":0},)", "a");
  BOOST_TEST(meaning(nested + nested + done) == "aa");
}

BOOST_AUTO_TEST_CASE(a_number_of_over_64_bits_does_not_spoil_it) {
  BOOST_TEST(meaning(delta(R"("content":"a","seed":123456789012345678901234)") +
                     done) == "a");
}

BOOST_AUTO_TEST_SUITE_END()
