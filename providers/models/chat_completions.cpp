#include "providers/models/chat_completions.hpp"

#include <fmt/format.h>

#include "messages/values/text.hpp"
#include "providers/models/chat_reply.hpp"

namespace troupe {
namespace {

constexpr std::string_view openai_url = "https://api.openai.com/v1";
constexpr std::size_t largest_reply = 128 * 1024 * 1024;

value encode(const chat_message& message) {
  constexpr std::array<const char*, 4> roles{"system", "user", "assistant",
                                             "tool"};
  value encoded;
  encoded["role"] = roles.at(static_cast<std::size_t>(message.from));
  const bool only_calls =
      !message.calls.empty() && text_of(message.text).empty();
  encoded["content"] = only_calls ? value{} : *message.text;
  if (message.from == speaker::tool)
    encoded["tool_call_id"] = message.answers;
  for (const auto& call : message.calls) {
    // Servers refuse a history in which the arguments are not a JSON object.
    const auto parsed = parse_json(call.arguments);
    const bool fit = parsed && parsed->is_object();
    encoded["tool_calls"].push_back(
        {{"id", call.id},
         {"type", "function"},
         {"function",
          {{"name", call.name}, {"arguments", fit ? call.arguments : "{}"}}}});
  }
  return encoded;
}

std::string encode(const model_choice& choice, const model_request& request) {
  value body;
  body["model"] = choice.name;
  body["stream"] = true;
  body["stream_options"]["include_usage"] = true;
  if (choice.temperature)
    body["temperature"] = *choice.temperature;
  // OpenAI has retired the older name; most of its imitators know no other.
  if (choice.max_tokens)
    body[choice.base_url == openai_url ? "max_completion_tokens"
                                       : "max_tokens"] = *choice.max_tokens;
  if (request.output_schema)
    body["response_format"] = {
        {"type", "json_schema"},
        {"json_schema",
         {{"name", "output"}, {"schema", *request.output_schema}}}};
  if (!request.tools.empty() && request.choice != tool_choice::automatic)
    body["tool_choice"] =
        request.choice == tool_choice::none ? "none" : "required";
  // Last, and moved in: a mapping copies its members whenever it grows.
  body.get_ref<value::object_t&>().reserve(body.size() + 2);
  for (const auto* offered : request.tools)
    body["tools"].push_back({{"type", "function"},
                             {"function",
                              {{"name", offered->name},
                               {"description", offered->description},
                               {"parameters", offered->parameters}}}});
  auto& messages = body["messages"];
  for (const auto& message : request.messages)
    messages.push_back(encode(message));
  return to_json(body);
}

class reply_receiver final : public io::http_receiver {
public:
  reply_receiver(std::shared_ptr<const model_choice> choice, std::size_t turn,
                 std::function<void(model_result)> done)
      : choice_(std::move(choice)), reply_(turn), done_(std::move(done)) {}

  next receive(long status, std::string_view bytes) override {
    received_ += bytes.size();
    if (status != 200) {
      error_body_ += bytes;
      return received_ > 64 * 1024 ? next::abandon : next::more;
    }
    if (received_ > largest_reply)
      return next::abandon;
    reply_.feed(bytes);
    return reply_.ended() ? next::satisfied : next::more;
  }

  void finish(io::http_outcome outcome) override {
    auto reply = conclude(outcome);
    if (reply)
      return done_(std::move(*reply));
    done_(tl::unexpected{
        model_failure{std::move(reply.error()), outcome.retry_after}});
  }

private:
  result<model_reply> conclude(const io::http_outcome& outcome) {
    if (outcome.status == 0 && outcome.broken)
      return fail(fmt::format("cannot reach the model at {}: check that the "
                              "server is up and that base_url, OPENAI_API_BASE "
                              "or OPENAI_BASE_URL is right ({})",
                              without_secrets(choice_->base_url),
                              outcome.broken->message),
                  outcome.broken->kind);
    if (outcome.status != 200)
      return fail(refusal(outcome.status));
    if (received_ > largest_reply)
      return fail("the model's reply is over 128 MiB");
    return reply_.finish().map_error([&](error why) {
      why.message = fmt::format(
          "the model '{}' failed: {}", choice_->name,
          quoted(outcome.broken ? outcome.broken->message : why.message));
      return why;
    });
  }

  error refusal(long status) const {
    const auto body = parse_json(error_body_).value_or(value(error_body_));
    std::string advice;
    if (status == 401 || status == 403)
      advice = ": set OPENAI_API_KEY or api_key to a key that it accepts";
    else if (status == 404 || status / 100 == 3)
      advice = ": check the model's name, and base_url, OPENAI_API_BASE or "
               "OPENAI_BASE_URL";
    return {classify_error(status, body),
            fmt::format("{} refused a request for '{}'{} (HTTP {}: {})",
                        without_secrets(choice_->base_url), choice_->name,
                        advice, status, quoted(error_words(body)))};
  }

  /// A server's words on one line, less the key, which some of them repeat.
  std::string quoted(std::string words) const {
    const auto& key = choice_->api_key;
    // A shorter one is a placeholder such as "x", and occurs in any sentence.
    if (key.size() >= 6)
      for (std::size_t at = 0; (at = words.find(key, at)) != std::string::npos;)
        words.replace(at++, key.size(), "[key]");
    std::replace_if(
        words.begin(), words.end(),
        [](char next) { return next == '\n' || next == '\r'; }, ' ');
    return excerpt(trim(words), 600);
  }

  std::shared_ptr<const model_choice> choice_;
  chat_reply reply_;
  std::function<void(model_result)> done_;
  std::string error_body_;
  std::size_t received_ = 0;
};

class chat_model final : public model {
public:
  chat_model(io::http_client& http, model_choice choice)
      : http_(http),
        choice_(std::make_shared<const model_choice>(std::move(choice))) {
    const auto& base = choice_->base_url;
    const auto query = std::min(base.find('?'), base.size());
    blank_.url =
        base.substr(0, query) + "/chat/completions" + base.substr(query);
    blank_.headers = {"Content-Type: application/json"};
    if (!choice_->api_key.empty())
      blank_.headers.push_back("Authorization: Bearer " + choice_->api_key);
  }

  cancellation complete(const model_request& request,
                        std::function<void(model_result)> done) override {
    auto filled = blank_;
    filled.body = encode(*choice_, request);
    return http_.post(std::move(filled),
                      std::make_shared<reply_receiver>(
                          choice_, request.messages.size(), std::move(done)));
  }

  std::string endpoint() const override { return choice_->base_url; }
  std::string name() const override { return choice_->name; }

private:
  io::http_client& http_;
  std::shared_ptr<const model_choice> choice_;
  io::http_request blank_;
};

} // namespace

result<std::shared_ptr<model>> chat_completions(io::http_client& http,
                                                model_choice choice,
                                                const environment& host) {
  auto& url = choice.base_url;
  if (url.empty())
    url = host.first_of({"OPENAI_API_BASE", "OPENAI_BASE_URL"});
  url = trim(url).empty() ? openai_url : std::string{trim(url)};
  while (url.ends_with('/'))
    url.pop_back();
  if (!url.starts_with("http://") && !url.starts_with("https://"))
    return fail("the model's address must begin with http:// or https://: "
                "correct base_url, OPENAI_API_BASE or OPENAI_BASE_URL");

  auto& key = choice.api_key;
  key =
      std::string{trim(key.empty() ? host.first_of({"OPENAI_API_KEY"}) : key)};
  if (key.empty() && url == openai_url)
    return fail(fmt::format("the model '{}' needs a key: set OPENAI_API_KEY, "
                            "or point OPENAI_BASE_URL at a server of your own",
                            choice.name));
  if (key.find_first_of("\r\n") != std::string::npos)
    return fail("the model's key has a line break in it: correct "
                "OPENAI_API_KEY or api_key");
  return std::make_shared<chat_model>(http, std::move(choice));
}

} // namespace troupe
