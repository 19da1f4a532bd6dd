#include "providers/sandboxes/hosted/grpc.hpp"

#include <charconv>

#include <fmt/format.h>

#include "messages/text/base64.hpp"
#include "messages/text/text.hpp"
#include "providers/sandboxes/hosted/urls.hpp"

namespace troupe::core::hosted {
namespace {

struct code_meaning {
  std::string_view name;
  snag is;
};

/// By gRPC's status code.
constexpr std::array<code_meaning, 17> code_meanings{{
    {"ok", snag::unsure},
    {"cancelled", snag::unsure},
    {"unknown", snag::unsure},
    {"invalid argument", snag::refused},
    {"deadline exceeded", snag::unsure},
    {"not found", snag::gone},
    {"already exists", snag::duplicate},
    {"permission denied", snag::refused_key},
    {"resource exhausted", snag::spent_quota},
    {"failed precondition", snag::refused},
    {"aborted", snag::unsure},
    {"out of range", snag::refused},
    {"unimplemented", snag::refused},
    {"internal", snag::unsure},
    {"unavailable", snag::unsure},
    {"data loss", snag::unsure},
    {"unauthenticated", snag::refused_key},
}};

constexpr std::size_t grpc_ok = 0;
constexpr std::size_t grpc_unknown = 2;

/// Nothing if the reply has no `grpc-status`, whatever its HTTP status.
std::optional<std::size_t> grpc_code_of(const reply& got) {
  const auto text = got.header("grpc-status");
  if (text.empty())
    return std::nullopt;
  auto code = code_meanings.size();
  std::from_chars(text.data(), text.data() + text.size(), code);
  return code < code_meanings.size() ? code : grpc_unknown;
}

} // namespace

proto_fields grpc_detail(const reply& got, std::string_view type) {
  const proto_fields status{from_base64(got.header("grpc-status-details-bin"))};
  for (const auto& any : status.parts(/*details*/ 3))
    if (any.text(/*type_url*/ 1).ends_with(type))
      return proto_fields{any.text(/*value*/ 2)};
  return {};
}

trouble grpc_trouble(const reply& got) {
  const auto code = grpc_code_of(got);
  if (!code && got.status == 200)
    return {snag::unsure, "the reply ended without a gRPC status"};
  if (!code) {
    auto why = trouble_in(got);
    // A proxy that has no route knows nothing about sandboxes.
    if (why.is == snag::gone)
      why.is = snag::unreached;
    return why;
  }
  const auto& meaning = code_meanings.at(*code);
  const auto said = excerpt(percent_decoded(got.header("grpc-message")), 400);
  trouble why{
      meaning.is,
      fmt::format("{}{}{}", meaning.name, said.empty() ? "" : ": ", said),
      got.retry_after};
  if (why.is == snag::spent_quota && mentions(why, {"rate limit"}))
    why.is = snag::throttled;
  return why;
}

bool grpc_reading::feed(std::string_view bytes) {
  envelopes_.feed(bytes);
  while (!satisfied_ && flaw_.empty()) {
    const auto next = envelopes_.next();
    if (envelopes_.overflowed())
      flaw_ = "a message is too long";
    else if (!next)
      return true;
    else if (next->flags != 0)
      flaw_ = "a message is compressed, which was not offered";
    else if (const proto_fields message{next->message}; !message)
      flaw_ = "a message is malformed";
    else
      satisfied_ = !read_(message);
  }
  return false;
}

outcome<void> grpc_reading::conclude(
    const reply& got, const std::function<trouble(const reply&)>& judge) const {
  if (satisfied_)
    return {};
  if (!flaw_.empty())
    return snagged(snag::unsure, flaw_);
  if (grpc_code_of(got) != grpc_ok)
    return snagged(judge(got));
  if (envelopes_.has_leftovers())
    return snagged(snag::unsure, "the reply ended within a message");
  return {};
}

io::http_request grpc_request(const client& api, std::string_view method,
                              const proto& message) {
  auto request = api.request("POST", fmt::format("/{}", method));
  request.headers.emplace_back("content-type: application/grpc");
  request.headers.emplace_back("te: trailers");
  request.body = enveloped(message.bytes());
  request.http2 = true;
  request.never_resent = true;
  return request;
}

outcome<reply> grpc_stream(const client& api, io::http_request request,
                           message_reader read) {
  grpc_reading reading{std::move(read)};
  auto got = send(*api.http, std::move(request), api.stop,
                  [&](std::string_view bytes) { return reading.feed(bytes); });
  if (got)
    if (const auto ended = reading.conclude(*got, api.judge); !ended)
      return snagged(ended.error());
  return got;
}

outcome<proto_fields> grpc_call(const client& api, std::string_view method,
                                const proto& message) {
  proto_fields answer;
  const auto got = grpc_stream(api, grpc_request(api, method, message),
                               [&](const proto_fields& only) {
                                 answer = only;
                                 return true;
                               });
  if (!got)
    return snagged(got.error());
  if (!answer)
    return snagged(snag::unsure, "the reply holds no message");
  return answer;
}

} // namespace troupe::core::hosted
