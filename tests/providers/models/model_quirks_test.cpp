#include "tests/providers/models/model_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

const http_reply use_responses{
    400,
    R"({"error":{"param":"reasoning_effort","message":"Function tools are not supported. Use /v1/responses."}})"};
const http_reply a_response{
    .body =
        R"({"object":"response","output":[{"type":"message","content":[{"text":"ok"}]}]})"};

struct quirks_fixture : model_fixture {
  void refuse(const std::string& name, http_reply fine = says("ok")) {
    server.answer_with([name, fine = std::move(fine)](const value& body) {
      return body.contains(name)
                 ? http_reply{400, "Unsupported parameter: " + name}
                 : fine;
    });
  }

  std::size_t asked() const { return server.requests().size(); }
  value last_body() const { return server.requests().back().body; }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(a_server_with_quirks, quirks_fixture)

BOOST_AUTO_TEST_CASE(
    gets_the_limit_by_its_other_name_from_every_agent_afterwards) {
  choice.max_tokens = 9;
  refuse("max_tokens");
  BOOST_TEST(ask().value().text == "ok");
  BOOST_TEST(ask().value().text == "ok");
  BOOST_TEST(asked() == 3U);
  BOOST_TEST(to_json(field(last_body(), "max_completion_tokens")) == "9");
  choice.name = "another";
  BOOST_TEST(ask().value().text == "ok");
  BOOST_TEST(asked() == 5U);
}

BOOST_AUTO_TEST_CASE(gets_the_older_name_if_it_calls_the_newer_an_extra_field) {
  choice.name = "azure/m";
  choice.max_tokens = 9;
  server.answer_in_order(
      {{422,
        R"({"detail":[{"loc":["body","max_completion_tokens"],"msg":"Extra inputs are not permitted"}]})"},
       says("ok")});
  BOOST_TEST(ask().value().text == "ok");
  BOOST_TEST(last_body().contains("max_tokens"));
  BOOST_TEST(!last_body().contains("max_completion_tokens"));
}

BOOST_AUTO_TEST_CASE(answers_all_of_a_burst_that_meets_its_refusal) {
  choice.max_tokens = 9;
  refuse("max_tokens");
  const auto model = models.model_for(choice).value();
  std::promise<void> all_are_encoded;
  loop.post([go = all_are_encoded.get_future().share()] { go.wait(); });
  std::vector<std::future<model_result>> answers(64);
  for (auto& answer : answers)
    answer = start(*model, request);
  all_are_encoded.set_value();
  for (auto& answer : answers)
    BOOST_TEST(answer.get().value().text == "ok");
  BOOST_TEST(ask().value().text == "ok");
  BOOST_TEST(asked() == 129U);
}

BOOST_AUTO_TEST_CASE(
    that_refuses_both_names_is_asked_twice_and_teaches_nothing) {
  choice.max_tokens = 9;
  server.answer_in_order({{400, "max_tokens is unsupported"}});
  BOOST_TEST(has(ask().error().why.message, "max_tokens is unsupported"));
  BOOST_TEST(asked() == 2U);
  server.answer_in_order({says("ok")});
  BOOST_TEST(ask().value().text == "ok");
  BOOST_TEST(last_body().contains("max_tokens"));
}

BOOST_AUTO_TEST_CASE(is_spared_stream_options) {
  refuse("stream_options");
  BOOST_TEST(ask().value().text == "ok");
}

BOOST_AUTO_TEST_CASE(is_asked_in_words_for_only_the_schema_that_it_refused) {
  request.output_schema = share({{"type", "array"}});
  refuse("response_format");
  BOOST_TEST(ask().value().text == "ok");
  BOOST_TEST(ask().value().text == "ok");
  BOOST_TEST(asked() == 3U);
  BOOST_TEST(has(to_json(last_body()), "fits this JSON Schema"));
  request.output_schema = share({{"type", "object"}});
  server.answer_in_order({says("ok")});
  BOOST_TEST(ask().value().text == "ok");
  BOOST_TEST(last_body().contains("response_format"));
}

BOOST_AUTO_TEST_CASE(gets_a_lower_limit_if_the_author_set_none) {
  choice.name = "anthropic/m";
  server.answer_in_order(
      {{400, "max_tokens: 16384 > 4096"},
       {.body =
            R"({"type":"message","content":[{"type":"text","text":"ok"}]})"}});
  BOOST_TEST(ask().value().text == "ok");
  BOOST_TEST(server.requests().at(1).head.starts_with("POST /v1/messages "));
  BOOST_TEST(to_json(field(last_body(), "max_tokens")) == "4096");
}

BOOST_AUTO_TEST_CASE(is_followed_to_responses_with_reasoning_still_on) {
  choice.extra_body = share({{"reasoning_effort", "high"}});
  server.answer_in_order({use_responses, a_response});
  BOOST_TEST(ask().value().text == "ok");
  BOOST_TEST(ask().value().text == "ok");
  BOOST_TEST(asked() == 3U);
  BOOST_TEST(server.requests().at(2).head.starts_with("POST /v1/responses "));
  BOOST_TEST(text_field(field(last_body(), "reasoning"), "effort") == "high");
}

BOOST_AUTO_TEST_CASE(
    that_lacks_the_responses_it_points_to_says_what_to_change) {
  server.answer_in_order({use_responses, {404, "no such path"}});
  const auto why = ask().error().why;
  BOOST_TEST((why.kind == fault::refused));
  BOOST_TEST(has(why.message, "set llm.api to responses"));
  BOOST_TEST(has(why.message, "Function tools are not supported"));
  BOOST_TEST(asked() == 2U);
}

BOOST_AUTO_TEST_CASE(does_not_overrule_an_api_that_the_author_chose) {
  choice.api = "chat";
  server.answer_in_order({use_responses});
  BOOST_TEST(has(ask().error().why.message, "set llm.api to responses"));
  BOOST_TEST(asked() == 1U);
}

BOOST_AUTO_TEST_CASE(is_found_under_v1_if_its_address_left_that_out) {
  choice.base_url.resize(choice.base_url.rfind("/v1"));
  server.answer_in_order({{404, "Not Found"}, says("ok")});
  BOOST_TEST(ask().value().text == "ok");
  BOOST_TEST(server.requests().at(0).head.starts_with("POST /chat/"));
  BOOST_TEST(server.requests().at(1).head.starts_with("POST /v1/chat/"));
}

BOOST_AUTO_TEST_CASE(can_be_left_while_it_is_asked_again) {
  server.answer_in_order(
      {{400, "stream_options"}, {.next = http_reply::then::goes_silent}});
  const auto cancel = models.model_for(choice).value()->complete(
      model_request{request}, [](auto) {});
  BOOST_TEST(eventually([&] { return asked() == 2; }));
  cancel();
  BOOST_TEST(eventually([&] { return server.hung_up() == 1; }));
}

BOOST_AUTO_TEST_SUITE_END()
