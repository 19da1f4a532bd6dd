// Reads replies in OpenAI's Responses format.

#include <algorithm>

#include "messages/text/text.hpp"
#include "providers/models/json_view.hpp"
#include "providers/models/server_errors.hpp"
#include "providers/models/wire_format.hpp"

namespace troupe::core {
namespace {

constexpr std::uint64_t no_index = UINT64_MAX;

std::string text_of_item(const value& item) {
  std::string text{text_field(item, "content")};
  for (const auto& part : field(item, "content"))
    text += text_field(part, "text");
  return text;
}

std::string refusal_of_item(const value& item) {
  std::string words;
  for (const auto& part : field(item, "content"))
    words += text_field(part, "refusal");
  return words;
}

/// The server stores nothing for troupe, so reasoning that is only an id cannot
/// be sent back.
bool can_be_echoed(const value& reasoning) {
  return !text_field(reasoning, "encrypted_content").empty() ||
         !field(reasoning, "content").empty();
}

/// An item is sent up to three times: in deltas, when it is done, and in the
/// last event. Servers may leave out any of these, so the reader keeps the
/// fullest version.
class responses_reader final : public reply_reader {
public:
  using reply_reader::reply_reader;

private:
  struct open_item {
    std::uint64_t index = no_index;
    value content;
    std::string streamed; ///< The item's text or arguments so far.
    bool is_done = false;
  };

  bool take(std::string_view type, json_view event) override {
    const auto [delta, id, at, object] =
        event.pick("delta", "item_id", "output_index", "object");
    if (object.text() == "response") {
      take_ending(event, event["status"].text());
      return true;
    }
    if (!type.starts_with("response."))
      return false;
    type.remove_prefix(9);
    const auto index = at.count(no_index);
    if (type == "output_text.delta")
      extend("message", id.text(), index, delta);
    else if (type == "function_call_arguments.delta")
      extend("function_call", id.text(), index, delta);
    else if (type == "refusal.delta")
      append(refusal_, delta.text());
    else if (type == "refusal.done" && refusal_.empty())
      append(refusal_, event["refusal"].text());
    else if (type.ends_with(".delta"))
      count(delta.text().size());
    else if (type == "function_call_arguments.done")
      take_arguments(id.text(), index, event["arguments"]);
    else if (type == "output_item.added")
      open(index, event["item"]);
    else if (type == "output_item.done")
      close(index, event["item"]);
    else if (type == "completed" || type == "incomplete" || type == "failed")
      take_ending(event["response"], type);
    return true;
  }

  template <class Test>
  open_item* latest(std::string_view type, Test fits) {
    const auto found =
        std::find_if(items_.rbegin(), items_.rend(), [&](auto& item) {
          return text_field(item.content, "type") == type && fits(item);
        });
    return found == items_.rend() ? nullptr : &*found;
  }

  /// Finds an unfinished item by its id, or else by its index. Some gateways
  /// change the id in every event, and some servers give no index.
  open_item* unfinished(std::string_view type, std::string_view id,
                        std::uint64_t index) {
    const auto has_id = [&](const open_item& item) {
      return !item.is_done && !id.empty() &&
             (text_field(item.content, "id") == id ||
              text_field(item.content, "call_id") == id);
    };
    const auto has_index = [&](const open_item& item) {
      return !item.is_done && (index == no_index || item.index == no_index ||
                               item.index == index);
    };
    if (auto* both = latest(
            type, [&](auto& item) { return has_id(item) && has_index(item); }))
      return both;
    auto* named = latest(type, has_id);
    return named != nullptr ? named : latest(type, has_index);
  }

  open_item* open(std::uint64_t index, json_view item) {
    if (!item.is_object() || !has_room_after(items_.size()))
      return nullptr;
    return &items_.emplace_back(open_item{index, keep(item)});
  }

  void extend(std::string_view type, std::string_view id, std::uint64_t index,
              json_view more) {
    auto* item = unfinished(type, id, index);
    if (item == nullptr && has_room_after(items_.size()))
      item = &items_.emplace_back(open_item{index, {{"type", type}}});
    if (item == nullptr)
      return;
    append(item->streamed, more.text());
    if (more.is_string())
      may_recur(item->streamed, "delta");
  }

  void take_arguments(std::string_view id, std::uint64_t index,
                      json_view arguments) {
    auto* item = unfinished("function_call", id, index);
    if (std::string room; item != nullptr && item->streamed.empty())
      append(item->streamed, arguments.to_text(room));
  }

  void close(std::uint64_t index, json_view whole) {
    const auto type = whole["type"].text();
    const auto call_id = whole["call_id"].text();
    auto* item =
        unfinished(type, call_id.empty() ? whole["id"].text() : call_id, index);
    if (item != nullptr) {
      const auto known_id = text_field(item->content, "call_id");
      if (!call_id.empty() && !known_id.empty() && known_id != call_id)
        item = nullptr;
    }
    if (item != nullptr)
      item->content = keep(whole);
    else if (latest(type, [&](auto& done) {
               return !call_id.empty() && done.index == index &&
                      whole.equals(done.content);
             }) == nullptr)
      item = open(index, whole);
    if (item != nullptr)
      item->is_done = true;
  }

  void take_ending(json_view response, std::string_view status) {
    if (const auto said = response["status"].text(); !said.empty())
      status = said;
    take_model(response["model"]);
    const auto usage = response["usage"];
    const auto details = usage["input_tokens_details"];
    usage_ = {.input = usage["input_tokens"].count(),
              .output = usage["output_tokens"].count(),
              .cached = details["cached_tokens"].count(),
              .cache_written = details["cache_write_tokens"].count()};
    take_cost(usage, usage_);
    if (status == "failed")
      return give_up(response["error"].is_null()
                         ? cut_short().value()
                         : read_error(0, response.to_value()));
    status_ = status.empty() ? "completed" : status;
    why_incomplete_ =
        lowercase(response["incomplete_details"]["reason"].text());
    const auto output = response["output"];
    const bool all_are_done = std::all_of(
        items_.begin(), items_.end(), [](auto& item) { return item.is_done; });
    if (output.is_array() &&
        output.size() >= items_.size() + (all_are_done ? 1 : 0)) {
      items_.clear();
      output.for_each_item([this](json_view item) { open(no_index, item); });
    }
    end();
  }

  token_usage usage() const override { return usage_; }

  model_result conclude() override {
    std::string words;
    for (const auto& item : items_)
      words += refusal_of_item(item.content);
    if (!trim(words).empty() || !trim(refusal_).empty())
      return refused_with(words.empty() ? refusal_ : words);
    const bool hit_token_limit =
        status_ == "incomplete" &&
        (why_incomplete_.empty() || why_incomplete_.ends_with("_tokens"));
    model_reply reply{.usage = usage_, .hit_token_limit = hit_token_limit};
    auto echoed = value::array();
    for (auto& item : items_)
      assemble(item, reply, echoed);
    if (names_a_filter(why_incomplete_))
      return filtered(why_incomplete_, reply.text);
    if (status_ != "completed" && !hit_token_limit)
      return cut_short();
    // The ids are dropped, or the server would look for the lost reasoning that
    // they belong with.
    if (lost_reasoning_)
      for (auto& item : echoed)
        item.erase("id");
    if (has_state_)
      reply.provider_state =
          tag_state(asked_.origin, responses_format.name, std::move(echoed));
    return reply;
  }

  void assemble(open_item& item, model_reply& reply, value& echoed) {
    auto& content = item.content;
    const auto type = text_field(content, "type");
    if (type == "function_call") {
      auto arguments = arguments_in(field(content, "arguments"));
      if (arguments.empty() || (!item.is_done && !item.streamed.empty()))
        arguments = std::move(item.streamed);
      reply.calls.push_back({std::string{text_field(content, "call_id")},
                             std::string{text_field(content, "name")},
                             std::move(arguments)});
      echoed.push_back(
          {{"type", "function_call"}, {"id", field(content, "id")}});
    } else if (type == "message") {
      auto text = text_of_item(content);
      if (text.empty()) {
        text = std::move(item.streamed);
        content["role"] = "assistant";
        content["content"] = text;
        content.erase("id");
        content.erase("status");
      }
      const auto phase = text_field(content, "phase");
      // Commentary on the way to a final answer is not part of the answer.
      if (phase == "final_answer" && last_phase_ == "commentary")
        reply.text.clear();
      reply.text += text;
      last_phase_ = phase;
      has_state_ = has_state_ || !phase.empty();
      if (!text.empty())
        echoed.push_back(std::move(content));
    } else if (type == "reasoning" && !can_be_echoed(content)) {
      lost_reasoning_ = true;
    } else {
      has_state_ = true;
      echoed.push_back(std::move(content));
    }
  }

  std::vector<open_item> items_;
  std::string refusal_; ///< As streamed.
  std::string status_;
  std::string why_incomplete_;
  std::string last_phase_;
  token_usage usage_;
  bool has_state_ = false;
  bool lost_reasoning_ = false;
};

} // namespace

std::unique_ptr<reply_reader> responses_reply(const owned_request& asked) {
  return std::make_unique<responses_reader>(asked);
}

} // namespace troupe::core
