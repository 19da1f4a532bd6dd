#include "tests/providers/models/model_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_FIXTURE_TEST_SUITE(a_model_over_http, model_fixture)

BOOST_AUTO_TEST_CASE(a_request_has_the_shape_that_the_api_asks_for) {
  const tool_spec offered{"f", "Does f.", {{"type", "object"}}};
  request.tools = {&offered};
  request.choice = tool_choice::required;
  request.messages.push_back(
      {speaker::assistant, share(""), {{"a", "f", "{\"cut"}}});
  request.messages.push_back(
      {.from = speaker::tool, .content = share("bad \xFF"), .answers = "a"});
  choice.temperature = 0.5;
  choice.max_tokens = 9;
  BOOST_TEST(ask().value().text == "ok");
  const auto sent = server.requests().at(0);
  BOOST_TEST(sent.head.starts_with("POST /v1/chat/completions "));
  BOOST_TEST(has(sent.head, "Authorization: Bearer secret-key"));
  BOOST_TEST(
      to_json(sent.body) ==
      R"({"model":"m","stream":true,"temperature":0.5,"stream_options":{"include_usage":true},)"
      R"("max_tokens":9,"tool_choice":"required","tools":[{"type":"function",)"
      R"("function":{"name":"f","description":"Does f.","parameters":{"type":"object"}}}],)"
      R"("messages":[{"role":"user","content":"hi"},{"role":"assistant","content":null,)"
      R"("tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}}]},)"
      R"({"role":"tool","content":"bad �","tool_call_id":"a"}]})");
}

BOOST_AUTO_TEST_CASE(one_connection_serves_request_after_request) {
  for (int round = 0; round < 20; ++round)
    BOOST_TEST(ask().value().usage.input == 7U);
  BOOST_TEST(server.connections() == 1);
}

BOOST_AUTO_TEST_CASE(requests_from_many_threads_each_get_their_own_answer) {
  server.answer_with(
      [](const value& body) { return says(last_message(body)); });
  const auto model = models.model_for(choice).value();
  std::vector<std::future<std::string>> answers(32);
  for (std::size_t at = 0; at < answers.size(); ++at)
    answers[at] = std::async(std::launch::async, [&, at] {
      return ask(*model,
                 {.messages = {{speaker::user, share(std::to_string(at))}}})
          .value()
          .text;
    });
  for (std::size_t at = 0; at < answers.size(); ++at)
    BOOST_TEST(answers[at].get() == std::to_string(at));
}

BOOST_AUTO_TEST_CASE(a_refused_key_says_what_to_do_and_is_not_repeated) {
  server.answer_in_order(
      {{401, R"({"error":{"message":"secret-key is\nrevoked"}})"}});
  const auto why = ask().error().why;
  BOOST_TEST((why.kind == fault::refused));
  BOOST_TEST(has(why.message, "set OPENAI_API_KEY"));
  BOOST_TEST(has(why.message, "(HTTP 401: [key] is revoked)"));
}

BOOST_AUTO_TEST_CASE(a_busy_server_s_wait_is_passed_on) {
  server.answer_in_order({{429, "slow down", "Retry-After: 1.5\r\n"},
                          {503, "", "Retry-After: soon\r\n"}});
  const auto first = ask().error();
  BOOST_TEST((first.why.kind == fault::transient));
  BOOST_TEST((first.kind == model_error_kind::rate_limit));
  BOOST_TEST(first.retry_after.value().count() == 1500);
  BOOST_TEST(!ask().error().retry_after);
}

BOOST_AUTO_TEST_CASE(a_connection_cut_mid_reply_can_be_retried) {
  server.answer_in_order(
      {{.body = R"(data: {"choices":[{"delta":{"content":"par"}}]})"
                "\n\n",
        .next = http_reply::then::hangs_up}});
  BOOST_TEST((ask().error().why.kind == fault::transient));
}

BOOST_AUTO_TEST_CASE(a_finished_reply_counts_even_if_the_server_never_ends_it) {
  auto reply = says("all of it");
  reply.next = http_reply::then::goes_silent;
  server.answer_in_order({reply});
  BOOST_TEST(ask().value().text == "all of it");
}

BOOST_AUTO_TEST_CASE(a_silent_server_is_abandoned) {
  struct receiver final : io::http_receiver {
    next receive(long, std::string_view) override { return next::more; }
    void finish(io::http_outcome outcome) override {
      ended.set_value(std::move(outcome));
    }
    std::promise<io::http_outcome> ended;
  };
  server.answer_in_order(
      {{.body = "a start", .next = http_reply::then::goes_silent}});
  const auto waiting = std::make_shared<receiver>();
  auto ended = waiting->ended.get_future();
  http.post({.url = server.url(),
             .body = "{}",
             .idle_limit = std::chrono::milliseconds{50}},
            waiting);
  BOOST_TEST(ended.get().broken.value().message == "the server went silent");
}

BOOST_AUTO_TEST_CASE(a_cancel_closes_the_connection) {
  server.answer_in_order({{.next = http_reply::then::goes_silent}});
  const auto cancel =
      models.model_for(choice).value()->complete(request, [](auto) {});
  BOOST_TEST(eventually([&] { return server.requests().size() == 1; }));
  cancel();
  BOOST_TEST(eventually([&] { return server.hung_up() == 1; }));
}

BOOST_AUTO_TEST_CASE(an_unreachable_server_is_named) {
  choice.base_url = model_server{}.url();
  BOOST_TEST(has(ask().error().why.message,
                 "cannot reach the model at " + choice.base_url));
}

BOOST_AUTO_TEST_CASE(a_missing_key_is_named_before_any_request) {
  BOOST_TEST(has(models.model_for({.name = "m"}).error().message,
                 "set OPENAI_API_KEY"));
}

BOOST_AUTO_TEST_CASE(a_wait_may_be_in_milliseconds_or_a_date) {
  server.answer_in_order(
      {{429, "", "retry-after-ms: 250\r\nRetry-After: 1\r\n"},
       {429, "", "Retry-After: Fri, 01 Jan 2100 00:00:00 GMT\r\n"}});
  BOOST_TEST(ask().error().retry_after.value().count() == 250);
  BOOST_TEST(ask().error().retry_after.value().count() > 1'000'000);
}

BOOST_AUTO_TEST_CASE(a_wrong_model_fails_at_once_in_the_server_s_words) {
  server.answer_in_order({{404, R"({"error":{"message":"no model m"}})"}});
  const auto why = ask().error().why;
  BOOST_TEST((why.kind == fault::refused));
  BOOST_TEST(has(why.message, "(HTTP 404: no model m)"));
  BOOST_TEST(server.requests().size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_key_is_blanked_in_an_error_inside_a_stream) {
  server.answer_in_order({{.body = "data: {\"error\":\"secret-key\"}\n\n"}});
  BOOST_TEST(ask().error().why.message == "the model 'm' failed: [key]");
}

BOOST_AUTO_TEST_CASE(a_redirect_is_not_followed) {
  const model_server other;
  server.answer_in_order({{307, "", "Location: " + other.url() + "\r\n"}});
  BOOST_TEST(has(ask().error().why.message, "HTTP 307"));
  BOOST_TEST(other.connections() == 0);
}

BOOST_AUTO_TEST_CASE(keep_alives_do_not_keep_a_stalled_reply_alive) {
  choice.idle_timeout = std::chrono::milliseconds{200};
  server.answer_in_order({{.body = ": waiting\n\ndata: {\"choices\":[]}\n\n",
                           .next = http_reply::then::repeats}});
  const auto why = ask().error().why;
  BOOST_TEST((why.kind == fault::transient));
  BOOST_TEST(has(why.message, "the server went silent"));
}

BOOST_AUTO_TEST_CASE(a_reply_without_end_is_cut_off) {
  server.answer_in_order(
      {{.body = R"(data: {"choices":[{"delta":{"content":")" +
                std::string(1 << 20, 'x') + "\"}}]}\n\n",
        .next = http_reply::then::repeats}});
  const auto why = ask().error().why;
  BOOST_TEST((why.kind == fault::refused));
  BOOST_TEST(has(why.message, "over 8 MiB"));
}

BOOST_AUTO_TEST_CASE(a_refusal_without_end_is_cut_off) {
  server.answer_in_order({{.status = 400,
                           .body = std::string(9999, 'x'),
                           .next = http_reply::then::repeats}});
  BOOST_TEST(has(ask().error().why.message, "HTTP 400: xxx"));
}

BOOST_AUTO_TEST_CASE(
    reasoning_goes_back_only_to_the_model_and_server_that_made_it) {
  server.answer_in_order(
      {{.body =
            R"({"choices":[{"message":{"content":"a","reasoning_content":"r1"}}]})"}});
  const auto provider_state = ask().value().provider_state;
  BOOST_TEST(!has(to_json(*provider_state), "secret-key"));
  request.messages.push_back({.from = speaker::assistant,
                              .content = share("a"),
                              .provider_state = provider_state});
  const auto echoes_to = [this](const model_server& asked) {
    choice.base_url = asked.url();
    ask().value();
    return field(asked.requests().back().body, "messages")
        .back()
        .contains("reasoning_content");
  };
  BOOST_TEST(echoes_to(server));
  BOOST_TEST(!echoes_to(model_server{}));
  choice.name = "another";
  BOOST_TEST(!echoes_to(server));
}

BOOST_AUTO_TEST_SUITE_END()
