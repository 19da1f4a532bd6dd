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
  api_error_kind is;
};

/// The index is gRPC's status code.
constexpr std::array<code_meaning, 17> code_meanings{{
    {"ok", api_error_kind::unsure},
    {"cancelled", api_error_kind::unsure},
    {"unknown", api_error_kind::unsure},
    {"invalid argument", api_error_kind::refused},
    {"deadline exceeded", api_error_kind::unsure},
    {"not found", api_error_kind::gone},
    {"already exists", api_error_kind::duplicate},
    {"permission denied", api_error_kind::refused_key},
    {"resource exhausted", api_error_kind::spent_quota},
    {"failed precondition", api_error_kind::refused},
    {"aborted", api_error_kind::unsure},
    {"out of range", api_error_kind::refused},
    {"unimplemented", api_error_kind::refused},
    {"internal", api_error_kind::unsure},
    {"unavailable", api_error_kind::unsure},
    {"data loss", api_error_kind::unsure},
    {"unauthenticated", api_error_kind::refused_key},
}};

constexpr std::size_t grpc_ok = 0;
constexpr std::size_t grpc_unknown = 2;

/// Returns nothing if the reply has no `grpc-status`, whatever its HTTP status.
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
  // Garbled details count as none: the status and its message still report the
  // failure.
  const proto_fields status{
      from_base64(got.header("grpc-status-details-bin")).value_or("")};
  for (const auto& any : status.parts(/*details*/ 3))
    if (any.text(/*type_url*/ 1).ends_with(type))
      return proto_fields{any.text(/*value*/ 2)};
  return {};
}

api_error grpc_error(const reply& got) {
  const auto code = grpc_code_of(got);
  if (!code && got.status == 200)
    return {api_error_kind::unsure, "the reply ended without a gRPC status"};
  if (!code) {
    auto why = error_in(got);
    // A proxy that has no route knows nothing about sandboxes.
    if (why.is == api_error_kind::gone)
      why.is = api_error_kind::unreached;
    return why;
  }
  const auto& meaning = code_meanings.at(*code);
  const auto said = excerpt(percent_decoded(got.header("grpc-message")), 400);
  api_error why{
      meaning.is,
      fmt::format("{}{}{}", meaning.name, said.empty() ? "" : ": ", said),
      got.retry_after};
  if (why.is == api_error_kind::spent_quota && mentions(why, {"rate limit"}))
    why.is = api_error_kind::throttled;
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
    const reply& got,
    const std::function<api_error(const reply&)>& judge) const {
  if (satisfied_)
    return {};
  if (!flaw_.empty())
    return api_failure(api_error_kind::unsure, flaw_);
  if (grpc_code_of(got) != grpc_ok)
    return api_failure(judge(got));
  if (envelopes_.has_leftovers())
    return api_failure(api_error_kind::unsure,
                       "the reply ended within a message");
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
      return api_failure(ended.error());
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
    return api_failure(got.error());
  if (!answer)
    return api_failure(api_error_kind::unsure, "the reply holds no message");
  return answer;
}

} // namespace troupe::core::hosted
