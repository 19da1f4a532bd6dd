#include <future>

#include "providers/models/chat_completions.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/model_server.hpp"

using namespace troupe;
using namespace troupe::test;

namespace {

struct talking {
  static model_result ask(model& thinker, const model_request& asked) {
    const auto answered = std::make_shared<std::promise<model_result>>();
    auto answer = answered->get_future();
    thinker.complete(asked, [answered](model_result given) {
      answered->set_value(std::move(given));
    });
    return answer.get();
  }

  model_result ask() {
    return ask(*chat_completions(http, choice, environment{}).value(), request);
  }

  model_server server;
  io::loop loop;
  io::http_client http{loop};
  model_choice choice{
      .name = "m", .base_url = server.url() + "/", .api_key = "secret-key"};
  model_request request{.messages = {{speaker::user, share("hi")}}};
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(a_model_over_http, talking)

BOOST_AUTO_TEST_CASE(a_request_has_the_shape_that_the_api_asks_for) {
  const tool_spec offered{"f", "Does f.", {{"type", "object"}}};
  request.tools = {&offered};
  request.choice = tool_choice::required;
  request.messages.push_back(
      {speaker::assistant, share(""), {{"a", "f", "{\"cut"}}});
  request.messages.push_back(
      {.from = speaker::tool, .text = share("bad \xFF"), .answers = "a"});
  choice.temperature = 0.5;
  choice.max_tokens = 9;
  BOOST_TEST(ask().value().text == "ok");
  const auto sent = server.requests().at(0);
  BOOST_TEST(sent.head.starts_with("POST /v1/chat/completions "));
  BOOST_TEST(has(sent.head, "Authorization: Bearer secret-key"));
  BOOST_TEST(
      to_json(sent.body) ==
      R"({"model":"m","stream":true,"stream_options":{"include_usage":true},)"
      R"("temperature":0.5,"max_tokens":9,"tool_choice":"required","tools":[{"type":"function",)"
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
  const auto thinker = chat_completions(http, choice, environment{}).value();
  std::vector<std::future<std::string>> answers(32);
  for (std::size_t at = 0; at < answers.size(); ++at)
    answers[at] = std::async(std::launch::async, [&, at] {
      return ask(*thinker,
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
  const auto withdraw = chat_completions(http, choice, environment{})
                            .value()
                            ->complete(request, [](auto) {});
  BOOST_TEST(eventually([&] { return server.requests().size() == 1; }));
  withdraw();
  BOOST_TEST(eventually([&] { return server.hung_up() == 1; }));
}

BOOST_AUTO_TEST_CASE(an_unreachable_server_is_named) {
  choice.base_url = model_server{}.url();
  BOOST_TEST(has(ask().error().why.message,
                 "cannot reach the model at " + choice.base_url));
}

BOOST_AUTO_TEST_CASE(a_missing_key_is_named_before_any_request) {
  BOOST_TEST(
      has(chat_completions(http, {.name = "m"}, environment{}).error().message,
          "set OPENAI_API_KEY"));
}

BOOST_AUTO_TEST_SUITE_END()
