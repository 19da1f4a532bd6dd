// Reads replies in the chat completions format, as its many servers write it.

#include <algorithm>

#include "messages/text/text.hpp"
#include "providers/models/json_view.hpp"
#include "providers/models/server_errors.hpp"
#include "providers/models/wire_format.hpp"

namespace troupe::core {
namespace {

/// One entry of `tool_calls`: a whole call, or any fragment of a call.
struct call_delta {
  call_delta(json_view written, json_view function) {
    const auto [at, named, more] = written.pick("index", "id", "extra_content");
    const auto [called, given] = function.pick("name", "arguments");
    index = at.count(no_index);
    id = named.to_text(id_as_json_);
    name = called.text();
    arguments = given.to_text(arguments_as_json_);
    extra = more;
  }
  call_delta(const call_delta&) = delete;
  call_delta& operator=(const call_delta&) = delete;

  static constexpr std::uint64_t no_index = UINT64_MAX;

  std::uint64_t index;
  std::string_view id;
  std::string_view name;
  std::string_view arguments;
  json_view extra;

private:
  std::string id_as_json_;
  std::string arguments_as_json_;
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
  bool take(std::string_view, json_view chunk) override {
    const auto [choices, usage, groq, name] =
        chunk.pick("choices", "usage", "x_groq", "model");
    if (name.is_string())
      take_model(name);
    if (usage.is_object())
      take_usage(usage);
    if (groq.is_object())
      take_usage(groq["usage"]);
    const bool is_alone = choices.size() == 1;
    choices.for_each_item([&](json_view choice) {
      if (is_alone || choice["index"].count() == 0)
        take_choice(choice, is_alone);
    });
    return choices.is_array();
  }

  void take_usage(json_view usage) {
    auto& used = reply_.usage;
    const auto [prompt, completion, all, hits, details] =
        usage.pick("prompt_tokens", "completion_tokens", "total_tokens",
                   "prompt_cache_hit_tokens", "prompt_tokens_details");
    used.input = std::max(used.input, prompt.count());
    // Some servers count reasoning only in the total.
    const auto total = all.count();
    used.output = std::max(
        {used.output, completion.count(), total - std::min(total, used.input)});
    used.cached =
        std::max({used.cached, hits.count(), details["cached_tokens"].count()});
    used.cache_written =
        std::max(used.cache_written, details["cache_write_tokens"].count());
    take_cost(usage, used);
  }

  void take_choice(json_view choice, bool is_alone) {
    const auto [delta, why, native_why, whole, failure] = choice.pick(
        "delta", "finish_reason", "native_finish_reason", "message", "error");
    if (failure.is_object())
      return give_up(read_error(0, choice.to_value()));
    take_message(delta, is_alone && !whole.is_object());
    // After deltas, a whole message only repeats them.
    if (whole.is_object() && is_empty() && refusal_.empty()) {
      take_message(whole);
      if (!delta.is_object())
        was_sent_whole_ = true;
    }
    if (!why.text().empty())
      note_filter(finish_reason_ = lowercase(why.text()));
    // A gateway may give a filter's true name only beside a plain `stop`.
    if (!native_why.text().empty())
      note_filter(lowercase(native_why.text()));
  }

  /// Gemini counts a call that it could not parse as filtered.
  void note_filter(const std::string& reason) {
    if (filter_.empty() && names_a_filter(reason) &&
        !reason.ends_with("malformed_function_call"))
      filter_ = reason;
  }

  /// `is_all` is true if the event has no other message.
  void take_message(json_view message, bool is_all = false) {
    const auto [content, deltas, thought, reasoning, details, refusal, extra,
                older_form] =
        message.pick("content", "tool_calls", "reasoning_content", "reasoning",
                     "reasoning_details", "refusal", "extra_content",
                     "function_call");
    if (content.is_string())
      append(reply_.text, content.text());
    content.for_each_item([this](json_view part) { take_part(part); });
    if (refusal.is_string())
      append(refusal_, refusal.text());
    auto* thinking = thought.is_string()
                         ? &append(echoed_, "reasoning_content", thought.text())
                         : nullptr;
    if (reasoning.is_string())
      append(echoed_, "reasoning", reasoning.text());
    if (is_all && !content.is_array() && deltas.is_null() &&
        reasoning.is_null() && details.is_null() && refusal.is_null() &&
        extra.is_null() && older_form.is_null()) {
      if (content.is_string() && thought.text().empty())
        may_recur(reply_.text, "content");
      if (thinking != nullptr && !thought.text().empty() &&
          content.text().empty())
        may_recur(*thinking, "reasoning_content");
    }
    if (extra.is_object())
      echoed_["extra_content"] = keep(extra);
    details.for_each_item([this](json_view detail) {
      if (detail.is_object())
        take_detail(detail);
    });
    if (deltas.is_object())
      take_call({deltas, deltas["function"]});
    else if (deltas.size() > 0)
      take_calls(deltas);
    else if (older_form.is_object())
      take_call({older_form, older_form});
  }

  void take_part(json_view part) {
    const auto [type, text, refusal] = part.pick("type", "text", "refusal");
    if (type.text() == "thinking" || type.text() == "reasoning")
      count(1);
    else
      append(type.text() == "refusal" ? refusal_ : reply_.text, text.text());
    append(refusal_, refusal.text());
  }

  /// OpenRouter streams a signed block in fragments, and wants it back whole.
  void take_detail(json_view detail) {
    static const std::string details_name = "reasoning_details";
    auto& all = echoed_[details_name];
    const auto type = detail["type"].text();
    const bool goes_on = !all.empty() && type != "reasoning.encrypted" &&
                         text_field(all.back(), "type") == type &&
                         detail["index"].equals(field(all.back(), "index")) &&
                         text_field(all.back(), "signature").empty();
    if (!goes_on)
      return all.push_back(keep(detail));
    detail.for_each_member([&](std::string_view name, json_view part) {
      if (name == "text" || name == "summary") {
        append(all.back(), name, part.text());
      } else if (!part.is_null() && !part.equals(field(all.back(), name))) {
        count(name.size());
        all.back()[std::string{name}] = keep(part);
      }
    });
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

  void take_calls(json_view deltas) {
    bool follows_a_name = false;
    deltas.for_each_item([&](json_view each) {
      const call_delta delta{each, each["function"]};
      take_call(delta, follows_a_name);
      follows_a_name = follows_a_name || !delta.name.empty();
    });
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
    if (!trim(refusal_).empty() || filter_ == "refusal")
      return refused_with(refusal_.empty() ? reply_.text : refusal_);
    if (!filter_.empty())
      return filtered(filter_, reply_.text);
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
  std::string refusal_;
  std::string finish_reason_;
  std::string filter_; ///< The first reason for finishing that names a filter.
  bool was_sent_whole_ = false;
};

} // namespace

std::unique_ptr<reply_reader> chat_reply(const owned_request& asked) {
  return std::make_unique<chat_reader>(asked);
}

} // namespace troupe::core
