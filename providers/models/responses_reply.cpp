// Reads replies in OpenAI's Responses format.

#include <algorithm>

#include "providers/models/server_errors.hpp"
#include "providers/models/wire_format.hpp"

namespace troupe::core {
namespace {

constexpr std::uint64_t no_index = UINT64_MAX;

std::string text_of_item(const value& item) {
  std::string text{text_field(item, "content")};
  for (const auto& part : field(item, "content"))
    text.append(text_field(part, "text")).append(text_field(part, "refusal"));
  return text;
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

  bool take(std::string_view type, const value& event) override {
    if (text_field(event, "object") == "response") {
      take_ending(event, text_field(event, "status"));
      return true;
    }
    if (!type.starts_with("response."))
      return false;
    type.remove_prefix(9);
    if (type == "output_text.delta" || type == "refusal.delta")
      extend(event, "message");
    else if (type == "function_call_arguments.delta")
      extend(event, "function_call");
    else if (type.ends_with(".delta"))
      count(text_field(event, "delta").size());
    else if (type == "function_call_arguments.done")
      take_arguments(event);
    else if (type == "output_item.added")
      open(count_in(event, "output_index", no_index), field(event, "item"));
    else if (type == "output_item.done")
      close(count_in(event, "output_index", no_index), field(event, "item"));
    else if (type == "completed" || type == "incomplete" || type == "failed")
      take_ending(field(event, "response"), type);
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

  open_item* addressed_by(const value& event, std::string_view type) {
    return unfinished(type, text_field(event, "item_id"),
                      count_in(event, "output_index", no_index));
  }

  open_item* open(std::uint64_t index, const value& item) {
    if (!item.is_object() || !has_room_after(items_.size()))
      return nullptr;
    return &items_.emplace_back(open_item{index, keep(item)});
  }

  void extend(const value& event, const char* type) {
    auto* item = addressed_by(event, type);
    if (item == nullptr)
      item = open(count_in(event, "output_index", no_index), {{"type", type}});
    if (item != nullptr)
      append(item->streamed, text_field(event, "delta"));
  }

  void take_arguments(const value& event) {
    auto* item = addressed_by(event, "function_call");
    if (item != nullptr && item->streamed.empty())
      append(item->streamed, arguments_in(field(event, "arguments")));
  }

  void close(std::uint64_t index, const value& whole) {
    const auto type = text_field(whole, "type");
    const auto call_id = text_field(whole, "call_id");
    auto* item = unfinished(
        type, call_id.empty() ? text_field(whole, "id") : call_id, index);
    if (item != nullptr) {
      const auto known_id = text_field(item->content, "call_id");
      if (!call_id.empty() && !known_id.empty() && known_id != call_id)
        item = nullptr;
    }
    if (item != nullptr)
      item->content = keep(whole);
    else if (latest(type, [&](auto& done) {
               return !call_id.empty() && done.index == index &&
                      done.content == whole;
             }) == nullptr)
      item = open(index, whole);
    if (item != nullptr)
      item->is_done = true;
  }

  void take_ending(const value& response, std::string_view status) {
    if (const auto said = text_field(response, "status"); !said.empty())
      status = said;
    if (status == "failed")
      return give_up(field(response, "error").is_null()
                         ? cut_short().value()
                         : read_error(0, response));
    status_ = status.empty() ? "completed" : status;
    why_incomplete_ =
        text_field(field(response, "incomplete_details"), "reason");
    const auto& usage = field(response, "usage");
    usage_ = {count_in(usage, "input_tokens"), count_in(usage, "output_tokens"),
              count_in(field(usage, "input_tokens_details"), "cached_tokens")};
    const auto& output = field(response, "output");
    const bool all_are_done = std::all_of(
        items_.begin(), items_.end(), [](auto& item) { return item.is_done; });
    if (output.is_array() &&
        output.size() >= items_.size() + (all_are_done ? 1 : 0)) {
      items_.clear();
      for (const auto& item : output)
        open(no_index, item);
    }
    end();
  }

  token_usage usage() const override { return usage_; }

  model_result conclude() override {
    const bool is_incomplete = status_ == "incomplete";
    if (is_incomplete && why_incomplete_ == "content_filter")
      return stopped("the server's content filter stopped the reply",
                     fault::refused);
    const bool hit_token_limit =
        is_incomplete &&
        (why_incomplete_.empty() || why_incomplete_.ends_with("_tokens"));
    if (status_ != "completed" && !hit_token_limit)
      return cut_short();
    model_reply reply{.usage = usage_, .hit_token_limit = hit_token_limit};
    auto echoed = value::array();
    for (auto& item : items_)
      assemble(item, reply, echoed);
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
