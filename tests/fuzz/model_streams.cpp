// Fuzzes the reply readers. The input is the body of a model server's reply,
// read in each wire format.

#include <set>

#include <fmt/format.h>

#include "providers/models/json_view.hpp"
#include "providers/models/request_body.hpp"
#include "tests/fuzz/fuzzing.hpp"

using namespace troupe::core;
using namespace troupe::core::fuzz;

namespace {

using pieces = std::vector<std::string_view>;

const owned_request& question() {
  static const tool_spec f{"f"}, list_files{"list_files"};
  static const owned_request asked{
      {.messages = {{speaker::user, share("u")}}, .tools = {&f, &list_files}},
      "here"};
  return asked;
}

std::vector<std::pair<std::string, std::string>>
events_in(const pieces& stream) {
  std::vector<std::pair<std::string, std::string>> seen;
  sse_parser events{
      [&](std::string_view data) { seen.emplace_back(events.name(), data); }};
  std::size_t fed = 0;
  for (const auto bytes : stream) {
    events.feed(bytes);
    fed += bytes.size();
    require(events.held() <= fed, "no more is held than was received");
  }
  events.finish();
  require(events.held() == 0, "nothing is held back at the end");
  return seen;
}

model_result reply_to(const wire_format& format, const pieces& stream) {
  const auto reader = format.read(question());
  for (const auto bytes : stream)
    reader->feed(bytes);
  const bool had_failed = reader->failed();
  auto reply = reader->finish();
  require(!had_failed || !reply, "nothing mends a reply that has failed");
  return reply;
}

std::string in_full(const model_result& reply) {
  if (!reply) {
    const auto& [why, retry_after, kind, charged] = reply.error();
    return fmt::format("failed {} {} {} {} {}", static_cast<int>(why.kind),
                       static_cast<int>(kind),
                       retry_after ? retry_after->count() : -1, charged.input,
                       why.message);
  }
  auto all =
      fmt::format("{} {} {} {} {} {}", reply->usage.input, reply->usage.output,
                  reply->usage.cached, reply->hit_token_limit, reply->text,
                  reply->provider_state ? to_json(*reply->provider_state) : "");
  for (const auto& call : reply->calls)
    all += fmt::format("<{} {} {}>", call.id, call.name, call.arguments);
  return all;
}

/// The readers' parser must agree with the one that builds trees.
void require_the_same_json(std::string_view text) {
  const auto tree = parse_json(text, 100);
  const auto view = json_view::parse(text);
  require(!tree || (view && view->equals(*tree)), "both parsers read the same");
}

void check_next_request(const wire_format& format, const model_reply& reply) {
  model_request next{.messages = *question().passages.front()};
  next.messages.push_back({.from = speaker::assistant,
                           .content = share(reply.text),
                           .calls = reply.calls,
                           .provider_state = reply.provider_state});
  std::set<std::string> ids;
  for (const auto& call : reply.calls) {
    require(!call.name.empty() && !call.id.empty() &&
                ids.insert(call.id).second,
            "each call has a name, and an id of its own");
    next.messages.push_back(
        {.from = speaker::tool, .content = share("done"), .answers = call.id});
  }
  encoding_cache cache;
  const request_body encoded{format,
                             {.choice = {.name = "m"},
                              .asked = {next, question().origin},
                              .cache = &cache}};
  std::string body;
  for (const auto& piece : encoded.pieces())
    body += *piece;
  require(is_json_object(body), "any reply can be sent back as JSON");
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data,
                                      std::size_t size) {
  const auto stream = as_text(data, size);
  const auto split = in_chunks(stream);
  require_the_same_json(stream);
  require(events_in({stream}) == events_in(split),
          "events do not depend on the split");
  for (const auto* format : wire_formats) {
    const auto reply = reply_to(*format, {stream});
    require(in_full(reply) == in_full(reply_to(*format, split)),
            "a reply does not depend on the split");
    if (reply)
      check_next_request(*format, *reply);
    else
      require(!reply.error().why.ends_the_run(), "no server can end the run");
  }
  return 0;
}
