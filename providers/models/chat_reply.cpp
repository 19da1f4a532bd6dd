#include "providers/models/chat_reply.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "messages/values/text.hpp"

namespace troupe {
namespace {

constexpr std::size_t most_calls = 1000;

std::uint64_t count_in(const value& object, std::string_view name) {
  const auto& count = field(object, name);
  return count.is_number_unsigned() ? count.get<std::uint64_t>() : 0;
}

const value& error_in(const value& body) {
  const auto& first = body.is_array() && !body.empty() ? body.front() : body;
  const auto& nested = field(first, "error");
  return nested.is_null() ? first : nested;
}

} // namespace

fault classify_error(long status, const value& body) {
  const auto& detail = error_in(body);
  const bool out_of_money =
      text_field(detail, "code") == "insufficient_quota" ||
      text_field(detail, "type") == "insufficient_quota";
  const bool passes = status == 408 || status == 429 || status >= 500;
  return passes && !out_of_money ? fault::transient : fault::refused;
}

std::string error_words(const value& body) {
  const auto& detail = error_in(body);
  for (const auto* name : {"message", "detail"})
    if (const auto words = text_field(detail, name); !words.empty())
      return std::string{words};
  return to_text(detail);
}

chat_reply::chat_reply(std::size_t turn)
    : turn_(turn), events_([this](auto data) { take_chunk(data); }) {}

void chat_reply::feed(std::string_view bytes) {
  if (form_ == form::unknown) {
    const auto visible = trim(bytes);
    if (visible.empty())
      return;
    form_ = visible.starts_with('{') ? form::whole : form::stream;
    bytes.remove_prefix(
        static_cast<std::size_t>(visible.data() - bytes.data()));
  }
  start_ += bytes.substr(0, 300 - start_.size());
  if (form_ == form::whole)
    whole_ += bytes;
  else
    events_.feed(bytes);
}

void chat_reply::take_chunk(std::string_view data) {
  if (ended() || trim(data).empty())
    return;
  if (trim(data) == "[DONE]") {
    done_ = true;
    return;
  }
  const auto chunk = parse_json(data);
  if (!chunk) {
    failure_ = error{fault::transient, "the reply was not valid JSON"};
    return;
  }
  if (const auto& said = field(*chunk, "error"); !said.is_null()) {
    const auto code = static_cast<long>(count_in(said, "code"));
    failure_ = error{classify_error(code >= 400 ? code : 500, *chunk),
                     error_words(*chunk)};
    return;
  }
  if (const auto& usage = field(*chunk, "usage"); usage.is_object())
    reply_.usage = {count_in(usage, "prompt_tokens"),
                    count_in(usage, "completion_tokens")};
  const auto& choices = field(*chunk, "choices");
  is_a_completion_ = is_a_completion_ || choices.is_array();
  if (!choices.is_array() || choices.empty())
    return;
  const auto& choice = choices.front();
  const auto& delta = field(choice, "delta");
  take_message(delta.is_object() ? delta : field(choice, "message"));
  if (const auto why = text_field(choice, "finish_reason"); !why.empty())
    finish_reason_ = why;
}

void chat_reply::take_message(const value& message) {
  reply_.text += text_field(message, "content");
  reply_.text += text_field(message, "refusal");
  if (const auto& parts = field(message, "content"); parts.is_array())
    for (const auto& part : parts)
      reply_.text += text_field(part, "text");
  if (const auto& pieces = field(message, "tool_calls"); pieces.is_array())
    for (const auto& piece : pieces)
      take_call(piece);
}

void chat_reply::take_call(const value& piece) {
  const auto& function = field(piece, "function");
  const auto& index = field(piece, "index");
  const auto id = text_field(piece, "id");
  const auto name = text_field(function, "name");
  const auto& arguments = field(function, "arguments");
  const auto more = arguments.is_null() ? "" : to_text(arguments);

  // Some servers give every call the same index, or no index, or no id.
  const auto found =
      std::find_if(calls_.rbegin(), calls_.rend(), [&](const open_call& open) {
        return (index.is_null() || open.index == index) &&
               (id.empty() || open.call.id.empty() || open.call.id == id);
      });
  const bool name_goes_on = found != calls_.rend() && !index.is_null() &&
                            id.empty() && found->call.arguments.empty() &&
                            name != found->call.name;
  const bool starts_another =
      found == calls_.rend() ||
      (!name.empty() && !found->call.name.empty() && !name_goes_on &&
       (name != found->call.name ||
        (!trim(more).empty() && parse_json(found->call.arguments))));
  if (starts_another && calls_.size() == most_calls) {
    failure_ = error{fault::refused, "the reply has over 1000 tool calls"};
    return;
  }
  auto& call = starts_another
                   ? calls_.emplace_back(open_call{.index = index}).call
                   : found->call;
  if (!id.empty())
    call.id = id;
  if (!name.empty())
    call.name = (name_goes_on ? call.name : "") + std::string{name};
  call.arguments += more;
}

result<model_reply> chat_reply::finish() {
  if (form_ == form::whole) {
    take_chunk(whole_);
    done_ = true;
  } else {
    events_.finish();
  }
  if (failure_)
    return fail(*failure_);
  if (!is_a_completion_ && !start_.empty() && !start_.starts_with("data:") &&
      !start_.starts_with(':'))
    return fail(
        "its answer is not a chat completion; check the server's address: " +
        start_);
  const bool is_empty = reply_.text.empty() && calls_.empty();
  if (finish_reason_ == "error" ||
      (finish_reason_.empty() && (!done_ || is_empty)) ||
      (finish_reason_ == "tool_calls" && calls_.empty()))
    return fail("the reply ended before it was complete", fault::transient);
  if (finish_reason_ == "content_filter")
    return fail("the server's content filter stopped the reply");
  reply_.hit_token_limit = finish_reason_ == "length";
  std::set<std::string> ids;
  for (auto& [call, index] : calls_) {
    if (call.id.empty() || !ids.insert(call.id).second)
      call.id = fmt::format("troupe_{}_{}", turn_, reply_.calls.size());
    // After a cut, no arguments are not the same as empty ones.
    if (trim(call.arguments).empty() && !reply_.hit_token_limit)
      call.arguments = "{}";
    reply_.calls.push_back(std::move(call));
  }
  return std::move(reply_);
}

} // namespace troupe
