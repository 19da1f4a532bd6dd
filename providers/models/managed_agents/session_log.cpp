#include "providers/models/managed_agents/session_log.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "messages/values/replay_state.hpp"
#include "providers/models/request_common.hpp"

namespace troupe::core::anthropic {
namespace {

constexpr std::string_view result_event = "user.custom_tool_result";
constexpr std::string_view confirmation_event = "user.tool_confirmation";

/// The service refuses a blank text, and also an empty list.
value blocks_of(const chat_content& content) {
  auto blocks = value::array();
  for_each_block(
      content,
      [&](part_list run) {
        std::string text;
        for (const auto& part : run)
          text += text_in(part);
        blocks.push_back({{"type", "text"}, {"text", std::move(text)}});
      },
      [&](const chat_part& image) {
        blocks.push_back({{"type", "image"},
                          {"source",
                           {{"type", "base64"},
                            {"media_type", media_type(image.image)},
                            {"data", base64_in(image)}}}});
      });
  if (blocks.empty())
    blocks.push_back({{"type", "text"}, {"text", "(empty)"}});
  return blocks;
}

token_usage usage_in(const value& counts) {
  const auto cached = count_field(counts, "cache_read_input_tokens");
  const auto written = count_field(counts, "cache_creation_input_tokens");
  return {.input = count_field(counts, "input_tokens") + cached + written,
          .output = count_field(counts, "output_tokens"),
          .cached = cached,
          .cache_written = written};
}

std::string in_brackets(const std::string& words) {
  return words.empty() ? words : " (" + words + ")";
}

} // namespace

bool session_log::take(const value& event) {
  const auto type = text_field(event, "type");
  // An interrupt may have no id. A heartbeat has none either, and is ignored.
  if (const auto id = text_field(event, "id");
      id.empty() ? type != "user.interrupt" : !seen_.emplace(id).second)
    return false;
  if (type == "span.model_request_start") {
    is_thinking_ = true;
    idle_reason_.reset();
    reply_.text.clear();
  } else if (type == "span.model_request_end") {
    is_thinking_ = false;
    reply_.usage += usage_in(field(event, "model_usage"));
  } else if (type == "agent.message") {
    for (const auto& block : field(event, "content"))
      reply_.text += text_field(block, "text");
  } else if (type == "agent.custom_tool_use" || type == "agent.tool_use") {
    take_call(event, type == "agent.tool_use");
  } else if (type == "session.status_running") {
    idle_reason_.reset();
  } else if (type == "session.status_idle") {
    if (seen_.size() > 1) // A session is idle at its start, too.
      take_idle(event);
  } else if (type == "session.error") {
    take_error(field(event, "error"));
  } else if (type == "session.status_terminated") {
    breakage_ =
        "Anthropic ended the session" + in_brackets(last_error_.message);
  } else if (type == "session.deleted") {
    breakage_ = "its session at Anthropic was deleted from outside the run";
  } else if (type == "user.interrupt") {
    breakage_ = "its session at Anthropic was interrupted from outside the run";
  } else if (type == "user.message") {
    if (++messages_seen_ > messages_sent_)
      take_client_event(event);
  } else {
    take_client_event(event);
  }
  return true;
}

void session_log::take_call(const value& event, bool is_service_tool) {
  const auto permission = text_field(event, "evaluated_permission");
  if (permission == "deny" || (is_service_tool && permission == "allow"))
    return;
  const bool asks = permission == "ask";
  open_calls_.push_back(
      {.call = {std::string{text_field(event, "id")},
                std::string{text_field(event, "name")},
                to_json(field(event, "input"))},
       .is_service_tool = is_service_tool,
       .may_run = is_service_tool ? asks : permission == "allow",
       // Any approval that our own tools need is asked for on this machine.
       .needs_confirming = asks && !is_service_tool});
}

void session_log::take_idle(const value& event) {
  const auto& reason = field(event, "stop_reason");
  is_thinking_ = false;
  idle_reason_ = text_field(reason, "type");
  for (const auto& id : field(reason, "event_ids"))
    for (auto& open : open_calls_)
      if (id == open.call.id && !open.needs_confirming)
        open.may_run = true;
  if (const auto why = text_field(field(event, "stop_details"), "explanation");
      !why.empty())
    last_error_.message = excerpt(why, 400);
}

void session_log::take_error(const value& reported) {
  const auto type = text_field(reported, "type");
  last_error_ = {
      type.starts_with("model_") || type == "unknown_error" ? fault::transient
                                                            : fault::refused,
      (type == "billing_error" ? "the account's quota is spent: " : "") +
          excerpt(text_field(reported, "message"), 400)};
}

/// Takes an event of a kind that clients send, which the service is now known
/// to have.
void session_log::take_client_event(const value& event) {
  const auto type = text_field(event, "type");
  if (type == "user.message" && std::exchange(unsent_message_, std::nullopt))
    ++messages_sent_;
  if (type != result_event && type != confirmation_event)
    return;
  const auto id = text_field(event, type == result_event ? "custom_tool_use_id"
                                                         : "tool_use_id");
  const auto open =
      std::find_if(open_calls_.begin(), open_calls_.end(),
                   [id](const auto& each) { return each.call.id == id; });
  if (open == open_calls_.end())
    return;
  if (type == confirmation_event && !open->is_service_tool) {
    open->needs_confirming = false;
    open->may_run = field(event, "result") == "allow";
    return;
  }
  if (open->was_handed_over && !open->result)
    breakage_ = fmt::format("Anthropic withdrew its call of {}",
                            excerpt(open->call.name));
  open_calls_.erase(open);
}

void session_log::queue_message(chat_content content) {
  unsent_message_ = std::move(content);
}

void session_log::answer(const chat_message& result) {
  for (auto& open : open_calls_)
    if (open.call.id == result.answers)
      open.result = value{{"type", result_event},
                          {"custom_tool_use_id", open.call.id},
                          {"content", blocks_of(result.content)},
                          {"is_error", result.failed}};
}

value session_log::unsent() const {
  auto events = value::array();
  for (const auto& open : open_calls_)
    if (open.needs_confirming || (open.is_service_tool && open.result))
      events.push_back({{"type", confirmation_event},
                        {"tool_use_id", open.call.id},
                        {"result", "allow"}});
    else if (open.result)
      events.push_back(*open.result);
  if (unsent_message_)
    events.push_back(
        {{"type", "user.message"}, {"content", blocks_of(*unsent_message_)}});
  return events;
}

void session_log::mark_sent(const value& events) {
  for (const auto& event : events)
    take_client_event(event);
}

bool session_log::has_calls_ready() const {
  return !is_thinking_ &&
         std::any_of(open_calls_.begin(), open_calls_.end(), [](auto& open) {
           return open.may_run && !open.was_handed_over;
         });
}

std::optional<model_result> session_log::end_of_turn(bool hurry) {
  if (breakage_)
    return failure({.message = *breakage_});
  if (idle_reason_ && idle_reason_ != "requires_action")
    return stopped_for(*std::exchange(idle_reason_, std::nullopt));
  if (!has_calls_ready() || !(idle_reason_ || hurry))
    return std::nullopt;
  for (auto& open : open_calls_)
    if (open.may_run && !std::exchange(open.was_handed_over, true))
      reply_.calls.push_back(open.call);
  last_error_ = {};
  return std::exchange(reply_, {});
}

model_result session_log::failure(error why) {
  return tl::unexpected{model_failure{
      .why = std::move(why), .usage = std::exchange(reply_.usage, {})}};
}

model_result session_log::stopped_for(const std::string& reason) {
  if (reason == "end_turn")
    return std::exchange(reply_, {});
  const auto [kind, words, number] = std::exchange(last_error_, {});
  if (reason == "retries_exhausted") {
    queue_message(share(
        "A fault of the service's stopped you. Go on from where you were."));
    return failure({kind, "Anthropic's model failed" + in_brackets(words)});
  }
  return failure({.message = (reason == "refusal" ? "the model refused"
                              : reason == "budget_reached"
                                  ? "the session reached its spending cap"
                                  : "the session stopped: " + excerpt(reason)) +
                             in_brackets(words)});
}

} // namespace troupe::core::anthropic
