#include "providers/models/server_errors.hpp"

#include <algorithm>

#include "messages/text/text.hpp"
#include "providers/models/fit_message.hpp"
#include "providers/models/request_common.hpp"

namespace troupe::core {
namespace {

using needles = std::initializer_list<std::string_view>;

bool mentions(std::string_view text, needles any) {
  return std::any_of(any.begin(), any.end(),
                     [&](auto each) { return text.find(each) != text.npos; });
}

const value& error_in(const value& body) {
  const auto& first = body.is_array() && !body.empty() ? body.front() : body;
  const auto& nested = field(first, "error");
  // Some servers put the name of the status in `error`, and the message beside
  // it.
  const bool is_a_label =
      nested.is_string() && !text_field(first, "message").empty();
  return nested.is_null() || is_a_label ? first : nested;
}

/// Joins FastAPI's list of validation errors. Each error also quotes the input,
/// which is left out because it may be the whole request.
std::string validation_errors_in(const value& list) {
  std::string all;
  for (const auto& each : list)
    all += (all.empty() ? "" : "; ") + to_text(field(each, "loc")) + ": " +
           std::string{text_field(each, "msg")};
  return all;
}

std::string message_in(const value& detail) {
  if (detail.is_array() && !detail.empty() && detail.front().contains("msg"))
    return validation_errors_in(detail);
  for (const auto* name : {"message", "detail"}) {
    const auto& inner = field(detail, name);
    if (inner.is_null())
      continue;
    auto message = message_in(inner);
    // OpenRouter keeps the upstream provider's message here.
    if (const auto raw = text_field(field(detail, "metadata"), "raw");
        !raw.empty())
      message.append(": ").append(raw);
    if (!message.empty())
      return message;
  }
  return to_text(detail);
}

std::string labels_in(const value& detail) {
  std::string all;
  for (const auto* name : {"code", "type", "status", "param", "error_code"})
    all.append(text_field(detail, name)).append(" ");
  all.append(text_field(field(detail, "details"), "error_code")).append(" ");
  return lowercase(all);
}

long status_meant_by(const value& detail) {
  for (const auto* name : {"code", "status", "status_code"})
    if (const auto number = to_number(to_text(field(detail, name)));
        number && *number >= 400 && *number < 600)
      return static_cast<long>(*number);
  const auto labels = labels_in(detail);
  if (mentions(labels, {"rate_limit", "too_many", "resource_exhausted"}))
    return 429;
  return mentions(labels, {"invalid", "authentication", "permission",
                           "not_found", "policy", "content_filter"})
             ? 400
             : 500;
}

bool is_overflow(long status, std::string_view said) {
  // A request that alone exceeds a per-minute limit will never pass either.
  if (status == 413 || mentions(said, {"request too large"}))
    return true;
  return status != 429 && status != 401 && status != 403 &&
         mentions(said, {"context_length_exceeded",
                         "context_window_exceeded",
                         "exceed_context_size",
                         "request_too_large",
                         "maximum context",
                         "maximum prompt length",
                         "maximum model length",
                         "context length exceeded",
                         "context size has been exceeded",
                         "context window exceed",
                         "exceeds the context",
                         "exceeded max context",
                         "exceed context limit",
                         "exceed context window",
                         "context length of only",
                         "exceeds the maximum allowed length",
                         "exceeds the available context",
                         "than the context length",
                         "model's context length",
                         "prompt is too long",
                         "prompt too long",
                         "input is too long",
                         "prompt exceeds max length",
                         "input token count",
                         "prompt token count",
                         "input tokens exceed",
                         "exceeded model token limit",
                         "reduce the length of the messages",
                         "`inputs` tokens + `max_new_tokens`"});
}

/// Such a limit lasts until someone pays, or until next month.
bool is_out_of_money(std::string_view labels, std::string_view said) {
  return mentions(labels,
                  {"insufficient_quota", "billing", "exceeded_current"}) ||
         mentions(said, {"spend_limit", "spend limit", "spending limit",
                         "api usage limits"});
}

/// Some servers blame the request when they cannot parse what the model wrote.
/// Another sample may do.
bool blames_the_model(const value& detail, std::string_view said) {
  return !field(detail, "failed_generation").is_null() ||
         mentions(said, {"tool_use_failed", "output_parse_failed",
                         "json_validate_failed", "malformed_function_call",
                         "malformed function call", "malformed tool call",
                         "call was malformed", "failed to call a function",
                         "error parsing tool call", "failed to parse tool call",
                         "tool call validation failed",
                         "model produced invalid", "model generated invalid"});
}

/// Servers have too many ways to refuse an image for a list of them. So any
/// refusal of a request that holds one is tried without it, and the words only
/// decide whether the model is taken to be blind.
std::optional<quirk> image_quirk(long status, std::string_view said) {
  const bool names_images =
      mentions(said, {"image", "vision", "multimodal", "multi-modal"});
  const bool is_bad_request = status == 400 || status == 415 || status == 422;
  if (!is_bad_request &&
      !(names_images && (status == 404 || status / 100 == 5)))
    return std::nullopt;
  const bool blames_one = mentions(said, {"unsupported image", "format", "size",
                                          "exceed", "decod", "dimen"});
  if (mentions(said, {"must be a string"}) ||
      (names_images && !blames_one &&
       mentions(said,
                {"support", "not a ", "unknown variant", "missing data"})))
    return quirk::no_images;
  return is_bad_request ? std::optional{quirk::bad_image} : std::nullopt;
}

/// Gemini says how long to wait in the body, as in "37s".
std::optional<std::chrono::milliseconds> retry_delay_in(const value& detail) {
  for (const auto& each : field(detail, "details")) {
    const auto delay = text_field(each, "retryDelay");
    if (const auto seconds = to_number(delay.substr(0, delay.find('s'))))
      return std::chrono::milliseconds{
          static_cast<std::int64_t>(std::clamp(*seconds, 0.0, 1e7) * 1000)};
  }
  return std::nullopt;
}

} // namespace

model_failure read_error(long status, const value& body) {
  const auto& detail = error_in(body);
  if (status == 0)
    status = status_meant_by(detail);
  model_failure failure{{fault::refused, message_in(detail)}};
  const auto labels = labels_in(detail);
  const auto said = labels + lowercase(failure.why.message);
  if (is_out_of_money(labels, said))
    return failure;
  if (is_overflow(status, said)) {
    failure.kind = model_error_kind::context_overflow;
    return failure;
  }
  if (status == 408 || status == 409 || status == 429 ||
      (status >= 500 && status != 501) || blames_the_model(detail, said))
    failure.why.kind = fault::transient;
  if (status == 429)
    failure.kind = model_error_kind::rate_limit;
  failure.retry_after = retry_delay_in(detail);
  return failure;
}

std::optional<quirk> quirk_behind(long status, const value& body,
                                  const wire_format& format,
                                  const request_terms& terms) {
  const auto& detail = error_in(body);
  const auto labels = labels_in(detail);
  const auto said = labels + lowercase(message_in(detail));
  if (is_overflow(status, said) || is_out_of_money(labels, said) ||
      blames_the_model(detail, said) || names_a_filter(labels))
    return std::nullopt;
  const auto about_images =
      sends_images(terms) ? image_quirk(status, said) : std::nullopt;
  if (status != 400 && status != 404 && status != 422)
    return about_images;
  const bool is_chat = &format == &chat_format;
  const bool is_messages = &format == &messages_format;
  const bool is_unknown =
      mentions(said, {"support", "extra", "unknown", "unrecognized",
                      "unexpected", "not permitted", "not allowed",
                      "deprecated", "instead", "additional propert"});
  const bool refuses_fields = status != 404;
  const auto refuses = [&](needles names) {
    return refuses_fields && mentions(said, names);
  };
  const bool refuses_schema =
      refuses({"schema", "response_format", "text.format", "output_config",
               "output format", "structured output", "json mode", "mime type",
               "grammar"});
  const std::initializer_list<std::pair<quirk, bool>> signs{
      {quirk::needs_responses,
       is_chat && mentions(said, {"/responses", "responses api"})},
      {quirk::needs_v1,
       status == 404 && !about_images && !mentions(said, {"model", "deploy"})},
      {quirk::other_limit_name,
       is_chat && terms.choice.max_tokens && is_unknown &&
           !mentions(said, {"too large", "at most"}) &&
           refuses({"max_tokens", "max_completion_tokens"})},
      {quirk::low_limit, is_messages && !terms.choice.max_tokens &&
                             refuses({"max_tokens"}) &&
                             !mentions(said, {"budget_tokens"})},
      {quirk::no_stream_options,
       is_chat && refuses({"stream_options", "include_usage"})},
      {quirk::no_temperature,
       terms.choice.temperature && is_unknown && refuses({"temperature"})},
      {quirk::no_cache_marks, is_messages && refuses({"cache_control"})},
      {quirk::no_encrypted_reasoning, &format == &responses_format &&
                                          is_unknown &&
                                          refuses({"encrypted", "include"})},
      {quirk::no_echoed_reasoning,
       is_chat && is_unknown &&
           refuses({"reasoning_content", "reasoning_details", "'reasoning'"})},
      {quirk::no_forced_call,
       choice_to_send(terms) == tool_choice::required &&
           refuses({"tool_choice", "tool choice", "forced tool"})},
      {quirk::stale_thinking,
       (refuses({"signature", "invalid_encrypted_content"}) ||
        (!is_chat && refuses({"thinking"}))) &&
           sends_thinking(terms)},
      {quirk::plain_ids,
       refuses({"call_id", "call id", "tool_use.id", "tool_use_id",
                "`tool_use` ids must", "].id"})},
      {quirk::no_strict_schema, (refuses_schema || refuses({"strict"})) &&
                                    sends_strict_schema(format, terms)},
      {quirk::no_schema, refuses_schema && sends_schema(format, terms)},
  };
  for (const auto& [suspected, is_shown] : signs)
    if (is_shown && !terms.server.has(suspected))
      return suspected;
  return about_images;
}

} // namespace troupe::core
