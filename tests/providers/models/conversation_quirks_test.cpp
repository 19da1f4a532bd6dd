// What a server refuses of one conversation, and how that goes on.

#include "providers/models/managed_agents/session_log.hpp"
#include "providers/models/managed_agents/session_setup.hpp"
#include "tests/providers/models/model_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

struct talking_fixture : model_fixture {
  /// Asks as a step does, with the same model on every turn.
  model_result take_turn() {
    if (!speaker_model)
      speaker_model = models.model_for(choice).value();
    speaker_model->prepare(request);
    return ask(*speaker_model, request);
  }

  void go_on(const model_reply& reply) {
    request.messages.push_back({.from = speaker::assistant,
                                .content = share(reply.text),
                                .provider_state = reply.provider_state});
    request.messages.push_back({speaker::user, share("more")});
  }

  void refuse_any(const std::string& part, const http_reply& refusal,
                  const http_reply& fine = says("ok")) {
    server.answer_with([=](const value& body) {
      return has(to_json(body), part) ? refusal : fine;
    });
  }

  void show(const char* base64) {
    request.messages.back().content.append({share(base64), image_format::png});
  }

  std::size_t times_asked() const { return server.requests().size(); }
  std::string last_sent() const {
    return to_json(server.requests().back().body);
  }

  std::shared_ptr<model> speaker_model;
};

http_reply thinks_and_signs(const std::string& signature) {
  return {.body = R"({"type":"message","content":[{"type":"thinking",)"
                  R"("signature":")" +
                  signature + R"("},{"type":"text","text":"ok"}]})"};
}

} // namespace

BOOST_FIXTURE_TEST_SUITE(a_conversation_with_a_server, talking_fixture)

BOOST_AUTO_TEST_CASE(loses_only_the_thinking_that_has_gone_stale) {
  choice.name = "anthropic/m";
  server.answer_in_order({thinks_and_signs("old")});
  go_on(take_turn().value());
  refuse_any("old", {400, "Invalid `signature` in `thinking` block."},
             thinks_and_signs("new"));
  go_on(take_turn().value());
  BOOST_TEST(take_turn().value().text == "ok");
  BOOST_TEST(times_asked() == 4U);
  BOOST_TEST(has(last_sent(), "new"));
}

BOOST_AUTO_TEST_CASE(asks_in_words_for_a_call_that_cannot_be_forced) {
  const tool_spec offered{"f"};
  request.tools = {&offered};
  request.choice = tool_choice::required;
  refuse_any("tool_choice",
             {400, R"(tool_choice: type "any" is not supported)"});
  go_on(take_turn().value());
  const auto first = field(server.requests().back().body, "messages").front();
  BOOST_TEST(has(to_json(first), "calling one of your tools"));
  request.choice = tool_choice::automatic;
  BOOST_TEST(take_turn().has_value());
  BOOST_TEST(field(server.requests().back().body, "messages").front() == first);
}

BOOST_AUTO_TEST_CASE(tells_a_model_that_takes_no_images_so) {
  refuse_any("image_url", {500, "image input is not supported"});
  show("QQ==");
  const auto reply = take_turn().value();
  BOOST_TEST(has(reply.warning, "image input is not supported"));
  BOOST_TEST(has(last_sent(), "cannot see images"));
  go_on(reply);
  show("Qg==");
  BOOST_TEST(take_turn().value().warning.empty());
  BOOST_TEST(times_asked() == 3U);
}

BOOST_AUTO_TEST_CASE(still_shows_images_after_a_broken_one) {
  refuse_any("QQ==", {400, "You uploaded an unsupported image."});
  show("QQ==");
  go_on(take_turn().value());
  show("Qg==");
  BOOST_TEST(take_turn().has_value());
  BOOST_TEST((has(last_sent(), "refused it") && has(last_sent(), "Qg==")));
  BOOST_TEST(times_asked() == 3U);
}

BOOST_AUTO_TEST_CASE(shows_a_hosted_session_the_images_of_its_prompt) {
  show("QQ==");
  anthropic::session_log log;
  log.queue_message(anthropic::first_message({request, ""}, false));
  BOOST_TEST(
      to_json(log.unsent()) ==
      R"([{"type":"user.message","content":[{"type":"text","text":"hi"},{"type":"image",)"
      R"("source":{"type":"base64","media_type":"image/png","data":"QQ=="}}]}])");
}

BOOST_AUTO_TEST_CASE(gives_up_strictness_before_the_schema) {
  request.output_schema = share({{"type", "object"},
                                 {"properties", value::object()},
                                 {"additionalProperties", false}});
  refuse_any("strict", {400, "Unknown field: strict"});
  BOOST_TEST(take_turn().has_value());
  BOOST_TEST(take_turn().has_value());
  BOOST_TEST(has(last_sent(), "response_format"));
  BOOST_TEST(times_asked() == 3U);
}

BOOST_AUTO_TEST_CASE(renames_calls_whose_ids_it_refuses) {
  request.messages.push_back(
      {speaker::assistant, share(""), {{"troupe_1_0", "f", "{}"}}});
  request.messages.push_back(
      {.from = speaker::tool, .content = share("r"), .answers = "troupe_1_0"});
  refuse_any("troupe_", {400, "Tool call id must be a-z, with a length of 9"});
  BOOST_TEST(take_turn().has_value());
}

BOOST_AUTO_TEST_CASE(warns_once_of_a_prompt_that_was_cut) {
  choice.name = "ollama/m";
  server.answer_in_order(
      {{.body = R"({"choices":[{"message":{"content":"a"}}],)"
                R"("usage":{"prompt_tokens":2050}})"}});
  request.messages = {{speaker::user, share(times(2000, "word "))}};
  BOOST_TEST(take_turn().value().warning.empty());
  request.messages = {{speaker::user, share(times(9000, "word "))}};
  BOOST_TEST(has(take_turn().value().warning, "OLLAMA_CONTEXT_LENGTH"));
  BOOST_TEST(take_turn().value().warning.empty());
}

BOOST_AUTO_TEST_SUITE_END()
