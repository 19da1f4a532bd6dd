#include "tests/providers/models/wire/streams.hpp"

#include <fmt/format.h>

#include "providers/models/request_body.hpp"

namespace troupe::core::test {

const owned_request& usual_question() {
  static const tool_spec f{"f"}, g{"g"}, list_files{"list_files"};
  static const owned_request asked{
      {.messages = {{speaker::system, share("s")}, {speaker::user, share("u")}},
       .tools = {&f, &g, &list_files}},
      "here"};
  return asked;
}

std::string joined(const body_pieces& pieces) {
  std::string all;
  for (const auto& piece : pieces)
    all += *piece;
  return all;
}

std::string encoded(const wire_format& format, request_terms terms) {
  encoding_cache cache;
  terms.cache = &cache;
  return joined(request_body{format, terms}.pieces());
}

model_result read(const wire_format& format,
                  const std::vector<std::string_view>& pieces) {
  const auto reader = format.read(usual_question());
  for (const auto piece : pieces)
    reader->feed(piece);
  return reader->finish();
}

std::string summary(const model_result& reply) {
  if (!reply) {
    const auto& failure = reply.error();
    return (failure.kind == model_error_kind::context_overflow ? "overflow: "
            : failure.kind == model_error_kind::rate_limit     ? "slow down: "
            : failure.why.kind == fault::transient             ? "retry: "
                                                               : "fail: ") +
           failure.why.message;
  }
  auto text = reply->text;
  for (const auto& call : reply->calls)
    text += fmt::format("<{} {} {}>", call.id, call.name, call.arguments);
  if (const auto& used = reply->usage; used.input > 0)
    text += fmt::format(" +{}/{}/{}", used.input, used.output, used.cached);
  return reply->hit_token_limit ? text + " (cut)" : text;
}

std::string meaning(const wire_format& format, std::string_view stream) {
  const auto whole = read(format, {stream});
  const auto in_full = [](const model_result& reply) {
    return summary(reply) + (reply && reply->provider_state
                                 ? to_json(*reply->provider_state)
                                 : "");
  };
  const auto expected = in_full(whole);
  std::vector<std::string_view> bytes;
  for (std::size_t at = 0; at < stream.size(); ++at) {
    bytes.push_back(stream.substr(at, 1));
    BOOST_TEST_REQUIRE(in_full(read(format, {stream.substr(0, at),
                                             stream.substr(at)})) == expected);
  }
  BOOST_TEST_REQUIRE(in_full(read(format, bytes)) == expected);
  return summary(whole);
}

std::string state_after(const wire_format& format, std::string_view stream) {
  const auto provider_state = read(format, {stream}).value().provider_state;
  return provider_state ? to_json(field(*provider_state, "state")) : "nothing";
}

} // namespace troupe::core::test
