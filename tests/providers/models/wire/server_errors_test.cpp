#include "providers/models/server_errors.hpp"

#include "tests/providers/models/wire/streams.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(a_server_s_error)

namespace {

std::string verdict_on(long status, const std::string& body) {
  return summary(tl::unexpected{
      read_error(status, parse_json(body).value_or(value(body)))});
}

} // namespace

BOOST_AUTO_TEST_CASE(is_an_overflow_in_each_server_s_wording) {
  for (const auto* words :
       {"This model's maximum context length is 8192 tokens",
        "prompt is too long: 9 tokens > 8 maximum",
        "input length and `max_tokens` exceed context limit",
        "Your input exceeds the context window of this model",
        "The input token count (9) exceeds the maximum number of tokens",
        "This model's maximum prompt length is 8",
        "Please reduce the length of the messages or completion",
        "the request exceeds the available context size",
        "Context size has been exceeded."})
    for (const long status : {0, 400, 500}) {
      const auto failure =
          read_error(status, {{"error", {{"message", words}}}});
      BOOST_TEST((failure.kind == model_error_kind::context_overflow), words);
      BOOST_TEST((failure.why.kind == fault::refused));
    }
  BOOST_TEST(verdict_on(413, "<html>") == "overflow: <html>");
}

BOOST_AUTO_TEST_CASE(is_retried_only_if_it_can_pass) {
  BOOST_TEST(
      verdict_on(429, "input tokens exceed the rate").starts_with("slow down"));
  BOOST_TEST(
      verdict_on(429, "Request too large for m").starts_with("overflow"));
  BOOST_TEST(
      verdict_on(429,
                 R"({"error":{"code":"insufficient_quota","message":"m"}})") ==
      "fail: m");
  BOOST_TEST(verdict_on(529, "m") == "retry: m");
  BOOST_TEST(verdict_on(501, "m") == "fail: m");
  BOOST_TEST(
      verdict_on(400,
                 R"({"error":{"code":"tool_use_failed","message":"m"}})") ==
      "retry: m");
}

BOOST_AUTO_TEST_CASE(is_not_retried_if_it_lasts_until_next_month) {
  for (const std::string code :
       {R"("error_code":"enforced_spend_limit_reached")",
        R"("details":{"error_code":"enforced_spend_limit_reached"})"})
    for (const long status : {0, 429})
      BOOST_TEST(
          verdict_on(status,
                     R"({"error":{"type":"rate_limit_error","message":"m",)" +
                         code + "}}") == "fail: m");
}

BOOST_AUTO_TEST_CASE(is_retried_if_it_blames_what_the_model_wrote) {
  for (
      const auto* body :
      {"error parsing tool call: raw='{'",
       R"({"error":{"message":"no fit to the schema","failed_generation":"{"}})"})
    BOOST_TEST(verdict_on(400, body).starts_with("retry"), body);
}

BOOST_AUTO_TEST_CASE(is_quoted_from_any_shape) {
  BOOST_TEST(verdict_on(400, R"({"error":"Bad Request","message":"m"})") ==
             "fail: m");
  BOOST_TEST(
      verdict_on(400, R"({"error":{"message":"m","metadata":{"raw":"r"}}})") ==
      "fail: m: r");
  BOOST_TEST(
      verdict_on(
          422,
          R"({"message":{"detail":[{"loc":["x"],"msg":"m","input":"long"}]}})") ==
      R"(fail: ["x"]: m)");
}

BOOST_AUTO_TEST_CASE(may_hold_the_time_to_wait) {
  const auto body =
      value::parse(R"([{"error":{"details":[{},{"retryDelay":"1.5s"}]}}])");
  BOOST_TEST(read_error(429, body).retry_after.value().count() == 1500);
}

BOOST_AUTO_TEST_CASE(shows_a_quirk_only_if_it_refuses_the_field_itself) {
  const model_choice choice{.temperature = 2, .max_tokens = 9};
  const auto shown_by = [&](const wire_format& format, const char* words) {
    return quirk_behind(400, value(words), format, {choice, usual_question()});
  };
  BOOST_TEST((shown_by(chat_format, "'temperature' is not supported") ==
              quirk::no_temperature));
  BOOST_TEST(
      (shown_by(chat_format, "property 'reasoning_content' is unsupported") ==
       quirk::no_echoed_reasoning));
  BOOST_TEST(
      (shown_by(responses_format, "Encrypted content is not supported") ==
       quirk::no_encrypted_reasoning));
  BOOST_TEST((shown_by(messages_format, "unknown field cache_control") ==
              quirk::no_cache_marks));
  BOOST_TEST(!shown_by(messages_format, "temperature: range: 0..1"));
  BOOST_TEST(!shown_by(
      chat_format, "max_tokens is too large: this model supports at most 8"));
  BOOST_TEST(!shown_by(chat_format, "Missing reasoning_content field"));
}

BOOST_AUTO_TEST_SUITE_END()
