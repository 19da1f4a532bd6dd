// The Code Interpreter of AWS Bedrock AgentCore: signed REST, with tool calls
// answered by event streams.

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "providers/sandboxes/hosted/aws_event_stream.hpp"
#include "providers/sandboxes/hosted/profile_traits.hpp"
#include "providers/sandboxes/hosted/profiles.hpp"
#include "providers/sandboxes/hosted/reply_fields.hpp"
#include "providers/sandboxes/hosted/request_fields.hpp"
#include "providers/sandboxes/hosted/urls.hpp"

namespace troupe::core::hosted {
namespace {

std::string aws_region(const environment& host) {
  return host.first_of({"AWS_REGION", "AWS_DEFAULT_REGION"});
}

/// An exception has the same name in a header and in a stream, apart from its
/// case.
api_error_kind meaning_of_exception(std::string_view name,
                                    api_error_kind otherwise) {
  const auto kind = lowercase(name);
  for (const auto& [start, meaning] :
       {std::pair{"throttling", api_error_kind::throttled},
        {"servicequota", api_error_kind::spent_quota},
        {"accessdenied", api_error_kind::refused_key},
        {"expiredtoken", api_error_kind::refused_key},
        {"resourcenotfound", api_error_kind::gone},
        {"validation", api_error_kind::refused}})
    if (kind.starts_with(start))
      return meaning;
  return otherwise;
}

api_error aws_error(const reply& refusal) {
  auto why = error_in(refusal);
  why.is = meaning_of_exception(refusal.header("x-amzn-errortype"), why.is);
  return why;
}

outcome<value> tool_result_in(std::vector<aws_event> events) {
  for (auto& [headers, payload] : events) {
    auto content = parse_json(payload).value_or(value{});
    const auto kind = headers[":event-type"] + headers[":exception-type"] +
                      headers[":error-code"];
    if (kind == "result")
      return content;
    if (headers[":message-type"] != "event" || kind.ends_with("Exception"))
      return api_failure(
          meaning_of_exception(kind, api_error_kind::unsure),
          fmt::format("{}: {}{}", kind, headers[":error-message"],
                      excerpt(text_field(content, "message"), 400)));
  }
  return api_failure(api_error_kind::unsure, "its event stream has no result");
}

std::string words_of(const value& result) {
  std::string words;
  for (const auto& block : field(result, "content"))
    words += text_field(block, "text");
  return words;
}

class agentcore final : public vendor {
public:
  explicit agentcore(const vendor_context& context) {
    const auto region = aws_region(context.variables);
    api_ = context.api(
        context.variable(
            {"AWS_ENDPOINT_URL_BEDROCK_AGENTCORE", "AWS_ENDPOINT_URL"},
            fmt::format("https://bedrock-agentcore.{}.amazonaws.com", region)),
        {});
    api_.address +=
        "/code-interpreters/" +
        url_encoded(context.variable({"TROUPE_AGENTCORE_INTERPRETER"},
                                     "aws.codeinterpreter.v1"));
    api_.signer = {region, "bedrock-agentcore",
                   context.variable({"AWS_ACCESS_KEY_ID"}),
                   context.variable({"AWS_SECRET_ACCESS_KEY"})};
    if (const auto token = context.variable({"AWS_SESSION_TOKEN"});
        !token.empty())
      api_.headers.push_back("x-amz-security-token: " +
                             std::string{trim(token)});
    api_.judge = aws_error;
  }

  outcome<std::string> create(const create_request& wanted) override {
    return api_
        .call("PUT", "/sessions/start",
              {{"name", wanted.label},
               {"sessionTimeoutSeconds", wanted.life.count()},
               {"clientToken", wanted.label + "-start"}})
        .map(text_named("sessionId"));
  }

  outcome<bool> attach(const std::string& id) override {
    id_ = url_encoded(id);
    return api_.call("GET", "/sessions/get?sessionId=" + id_)
        .and_then([](const value& session) -> outcome<bool> {
          if (text_field(session, "status") == "TERMINATED")
            return api_failure(api_error_kind::gone, "the session has ended");
          return true;
        });
  }

  outcome<execution> run(const std::string& script) override {
    return invoke("executeCommand", {{"command", for_any_shell(script)}})
        .and_then([](const value& result) -> outcome<execution> {
          const auto& done = field(result, "structuredContent");
          if (!done.is_object())
            return api_failure(api_error_kind::unsure,
                               excerpt(words_of(result), 400));
          return execution{status_field(done, "exitCode"),
                           std::string{text_field(done, "stdout")},
                           std::string{text_field(done, "stderr")}};
        });
  }

  outcome<void> upload(const std::string& path,
                       const std::string& text) override {
    const value file{{"path", path.substr(path.rfind('/') + 1)},
                     {"text", text}};
    return invoke("writeFiles", {{"content", value::array({file})}})
        .and_then([](const value& result) -> outcome<void> {
          if (field(result, "isError") == true)
            return api_failure(api_error_kind::refused,
                               excerpt(words_of(result), 400));
          return {};
        });
  }

  outcome<page> list(const std::string&, const std::string& cursor) override {
    value body{{"status", "READY"}, {"maxResults", 100}};
    if (!cursor.empty())
      body["nextToken"] = cursor;
    return api_.call("POST", "/sessions/list", body)
        .and_then([](const value& got) {
          return page_of(field(got, "items"), text_field(got, "nextToken"),
                         [](const value& each) {
                           return listed_as(each, "sessionId", each, "name");
                         });
        });
  }

  outcome<void> remove(const std::string& id) override {
    return api_.tell("PUT", "/sessions/stop?sessionId=" + url_encoded(id),
                     value::object());
  }

private:
  outcome<value> invoke(const char* tool, const value& arguments) const {
    auto request = api_.request("POST", "/tools/invoke",
                                {{"name", tool}, {"arguments", arguments}});
    request.headers.push_back("x-amzn-code-interpreter-session-id: " + id_);
    return api_.fetch_once(std::move(request))
        .and_then([](const reply& got) { return aws_events_in(got.body); })
        .and_then(tool_result_in);
  }

  client api_;
  std::string id_;
};

result<void> check_region(const environment& host) {
  const auto region = aws_region(host);
  if (region.empty())
    return fail("agentcore needs a region: set AWS_REGION");
  // The region becomes part of the address that the signature goes to.
  if (region.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") !=
      std::string::npos)
    return fail("AWS_REGION must name a region, such as us-west-2");
  return {};
}

} // namespace

profile agentcore_profile() {
  return {
      .traits = {.name = "agentcore",
                 .place = "a session of the Code Interpreter of AWS AgentCore",
                 .protection = protection_by("AWS") +
                               " The interpreter decides what network they "
                               "have. /workspace is not mounted but rewritten "
                               "in the text of commands."},
      .title = "AgentCore",
      .credentials = {{"AWS_ACCESS_KEY_ID"}, {"AWS_SECRET_ACCESS_KEY"}},
      .addresses = {"AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL",
                    "AWS_ENDPOINT_URL_BEDROCK_AGENTCORE",
                    "TROUPE_AGENTCORE_INTERPRETER"},
      .check = check_region,
      .open =
          [](const vendor_context& context) {
            return std::make_unique<agentcore>(context);
          },
      .workspace = "",
      .spool = ".",
      .uploads = true,
      .longest_output = 1'000'000,
      // A session may take its calls in turn, so none may wait for long.
      .serial = true,
      .longest_wait = std::chrono::milliseconds{200},
      .renews = false,
      .longest_life = std::chrono::hours{8},
      .creations = {5, 5},
      .requests = {10, 10},
      .commands = {10, 10},
  };
}

} // namespace troupe::core::hosted
