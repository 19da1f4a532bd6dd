// Reads replies in the chat completions format, as its many servers write it.

#include <algorithm>

#include "messages/text/text.hpp"
#include "providers/models/server_errors.hpp"
#include "providers/models/wire_format.hpp"

namespace troupe::core {
namespace {

/// One entry of `tool_calls`: a whole call, or any fragment of a call.
struct call_delta {
  call_delta(const value& written, const value& function)
      : index(count_in(written, "index", no_index)),
        id(arguments_in(field(written, "id"))),
        name(text_field(function, "name")),
        arguments(arguments_in(field(function, "arguments"))),
        extra(field(written, "extra_content")) {}

  static constexpr std::uint64_t no_index = UINT64_MAX;

  std::uint64_t index;
  std::string id;
  std::string_view name;
  std::string arguments;
  const value& extra;
};

struct open_call {
  tool_call call;
  std::uint64_t index = call_delta::no_index;
  value extras; ///< Extra members to send back with the call.
  /// The call's name came again after its arguments were complete. If more
  /// arguments follow, that name began another call.
  bool is_named_again = false;
};

class chat_reader final : public reply_reader {
public:
  using reply_reader::reply_reader;

private:
  bool take(std::string_view, const value& chunk) override {
    take_usage(field(chunk, "usage"));
    take_usage(field(field(chunk, "x_groq"), "usage"));
    const auto& choices = field(chunk, "choices");
    if (!choices.is_array())
      return false;
    for (const auto& choice : choices)
      if (choices.size() == 1 || count_in(choice, "index") == 0)
        take_choice(choice);
    return true;
  }

  void take_usage(const value& usage) {
    auto& input = reply_.usage.input;
    auto& output = reply_.usage.output;
    auto& cached = reply_.usage.cached;
    input = std::max(input, count_in(usage, "prompt_tokens"));
    // Some servers count reasoning only in the total.
    const auto total = count_in(usage, "total_tokens");
    output = std::max({output, count_in(usage, "completion_tokens"),
                       total - std::min(total, input)});
    cached = std::max(
        {cached, count_in(usage, "prompt_cache_hit_tokens"),
         count_in(field(usage, "prompt_tokens_details"), "cached_tokens")});
  }

  void take_choice(const value& choice) {
    if (field(choice, "error").is_object())
      return give_up(read_error(0, choice));
    take_message(field(choice, "delta"));
    // After deltas, a whole message only repeats them.
    if (const auto& whole = field(choice, "message");
        whole.is_object() && is_empty()) {
      take_message(whole);
      if (!field(choice, "delta").is_object())
        was_sent_whole_ = true;
    }
    if (const auto why = text_field(choice, "finish_reason"); !why.empty())
      finish_reason_ = lowercase(why);
  }

  void take_message(const value& message) {
    append(reply_.text, text_field(message, "content"));
    append(reply_.text, text_field(message, "refusal"));
    if (const auto& parts = field(message, "content"); parts.is_array())
      for (const auto& part : parts)
        take_part(part);
    take_reasoning(message);
    const auto& deltas = field(message, "tool_calls");
    const auto& older_form = field(message, "function_call");
    if (deltas.is_object())
      take_call({deltas, field(deltas, "function")});
    else if (deltas.is_array() && !deltas.empty())
      take_calls(deltas);
    else if (older_form.is_object())
      take_call({older_form, older_form});
  }

  void take_part(const value& part) {
    const auto type = text_field(part, "type");
    if (type == "thinking" || type == "reasoning")
      count(1);
    else
      append(reply_.text, text_field(part, "text"));
  }

  void take_reasoning(const value& message) {
    for (const auto* name : {"reasoning_content", "reasoning"})
      if (field(message, name).is_string())
        extend(echoed_, name, text_field(message, name));
    if (const auto& extra = field(message, "extra_content"); extra.is_object())
      echoed_["extra_content"] = keep(extra);
    if (const auto& details = field(message, "reasoning_details");
        details.is_array())
      for (const auto& detail : details)
        if (detail.is_object())
          take_detail(detail);
  }

  void extend(value& object, const std::string& name, std::string_view more) {
    auto& text = object[name];
    if (!text.is_string())
      text = "";
    append(text.get_ref<std::string&>(), more);
  }

  /// OpenRouter streams a signed block in fragments, and wants it back whole.
  void take_detail(const value& detail) {
    auto& all = echoed_["reasoning_details"];
    const auto type = text_field(detail, "type");
    const bool goes_on = !all.empty() && type != "reasoning.encrypted" &&
                         text_field(all.back(), "type") == type &&
                         field(all.back(), "index") == field(detail, "index") &&
                         text_field(all.back(), "signature").empty();
    if (!goes_on)
      return all.push_back(keep(detail));
    for (const auto& [name, part] : detail.get_ref<const value::object_t&>()) {
      if (name == "text" || name == "summary") {
        extend(all.back(), name, text_field(detail, name));
      } else if (!part.is_null() && field(all.back(), name) != part) {
        count(name.size());
        all.back()[name] = keep(part);
      }
    }
  }

  template <class Test>
  open_call* latest(Test fits) {
    const auto found = std::find_if(calls_.rbegin(), calls_.rend(), fits);
    return found == calls_.rend() ? nullptr : &*found;
  }

  /// Finds the call that a delta continues, if any. Servers may give every call
  /// the same index, no index or no id, or give every delta a new id or index.
  /// Only a delta with a name is sure to start a call.
  open_call* addressed_by(const call_delta& delta) {
    const auto has_index = [&](const open_call& open) {
      return delta.index == call_delta::no_index ||
             open.index == call_delta::no_index || open.index == delta.index;
    };
    const auto has_id = [&](const open_call& open) {
      return delta.id.empty() || open.call.id == delta.id;
    };
    if (auto* both =
            latest([&](auto& open) { return has_index(open) && has_id(open); }))
      return both;
    if (delta.id.empty())
      return nullptr;
    if (auto* same = delta.name.empty() ? latest(has_id) : nullptr)
      return same;
    auto* last = latest(has_index);
    if (last == nullptr || is_json_object(last->call.arguments))
      return nullptr;
    const bool goes_on = last->call.id.empty() ||
                         (delta.name.empty() && !delta.arguments.empty());
    return goes_on ? last : nullptr;
  }

  bool continues_name(const tool_call& call, const call_delta& delta) const {
    if (delta.name == call.name || !call.arguments.empty())
      return false;
    return asked_.offers(call.name + std::string{delta.name}) ||
           (delta.index != call_delta::no_index && delta.id.empty() &&
            !asked_.offers(call.name));
  }

  bool starts_another(const tool_call& call, const call_delta& delta) const {
    if (delta.name.empty() || call.name.empty() || continues_name(call, delta))
      return false;
    return delta.name != call.name ||
           (!trim(delta.arguments).empty() && is_json_object(call.arguments));
  }

  void take_calls(const value& deltas) {
    bool follows_a_name = false;
    for (const auto& each : deltas) {
      const call_delta delta{each, field(each, "function")};
      take_call(delta, follows_a_name);
      follows_a_name = follows_a_name || !delta.name.empty();
    }
  }

  /// `follows_a_name` is true if an earlier entry of the same list named a
  /// call.
  void take_call(const call_delta& delta, bool follows_a_name = false) {
    if (delta.id.empty() && delta.name.empty() && delta.arguments.empty() &&
        delta.extra.is_null())
      return;
    auto* open = addressed_by(delta);
    // Some servers close a call by sending the whole call again.
    const bool is_repeat =
        open != nullptr && !delta.id.empty() && delta.name == open->call.name &&
        !open->is_named_again && is_json_object(delta.arguments) &&
        parse_json(delta.arguments) == parse_json(open->call.arguments);
    const bool has_arguments = !trim(delta.arguments).empty();
    const bool was_announced =
        open != nullptr && open->is_named_again && has_arguments;
    const bool is_listed_apart =
        open != nullptr && follows_a_name && delta.id.empty() &&
        delta.name == open->call.name && open->call.arguments.empty();
    if (open == nullptr || was_announced || is_listed_apart ||
        (!is_repeat && starts_another(open->call, delta))) {
      if (!has_room_after(calls_.size()))
        return;
      open_call next{.index = delta.index};
      if (was_announced && delta.name.empty())
        append(next.call.name, open->call.name);
      open = &calls_.emplace_back(std::move(next));
    } else if (!has_arguments && !delta.name.empty() &&
               delta.name == open->call.name && open->call.arguments != "{}") {
      open->is_named_again = is_json_object(open->call.arguments);
    }
    auto& call = open->call;
    if (call.id.empty())
      append(call.id, delta.id);
    if (delta.name != call.name)
      append(call.name, delta.name);
    if (!delta.extra.is_null())
      open->extras["extra_content"] = keep(delta.extra);
    // Gateways from Anthropic's format open each call with empty arguments.
    if (call.arguments == "{}" && trim(delta.arguments).starts_with('{') &&
        !is_repeat)
      call.arguments.clear();
    if (!is_repeat)
      append(call.arguments, delta.arguments);
  }

  bool is_empty() const { return reply_.text.empty() && calls_.empty(); }

  token_usage usage() const override { return reply_.usage; }

  model_result conclude() override {
    const auto& why = finish_reason_;
    if (why == "model_length" || why == "model_context_window_exceeded")
      return stopped("the context window filled up", fault::refused,
                     model_error_kind::context_overflow);
    if (why == "content_filter" || why == "safety")
      return stopped("the server's content filter stopped the reply",
                     fault::refused);
    const bool broke_off = why.ends_with("error") || why == "abort" ||
                           why == "insufficient_system_resource" ||
                           why.ends_with("malformed_function_call");
    if (broke_off || (why == "tool_calls" && calls_.empty()) ||
        (why.empty() && (is_empty() || !(ended() || was_sent_whole_))))
      return cut_short();
    reply_.hit_token_limit = why == "length" || why == "max_tokens";
    auto extras = value::array();
    bool has_state = !echoed_.empty();
    for (auto& open : calls_) {
      reply_.calls.push_back(std::move(open.call));
      has_state = has_state || !open.extras.is_null();
      extras.push_back(std::move(open.extras));
    }
    if (has_state)
      reply_.provider_state = tag_state(
          asked_.origin, chat_format.name,
          {{"message", std::move(echoed_)}, {"calls", std::move(extras)}});
    return std::move(reply_);
  }

  model_reply reply_;
  std::vector<open_call> calls_;
  value echoed_; ///< Extra members to send back with the message.
  std::string finish_reason_;
  bool was_sent_whole_ = false;
};

} // namespace

std::unique_ptr<reply_reader> chat_reply(const owned_request& asked) {
  return std::make_unique<chat_reader>(asked);
}

} // namespace troupe::core
