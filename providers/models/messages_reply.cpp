// Reads replies in Anthropic's Messages format.

#include <algorithm>

#include "messages/text/text.hpp"
#include "providers/models/json_view.hpp"
#include "providers/models/wire_format.hpp"

namespace troupe::core {
namespace {

class messages_reader final : public reply_reader {
public:
  using reply_reader::reply_reader;

private:
  struct open_block {
    std::uint64_t index = 0;
    value content;
    std::string input; ///< A call's arguments, as streamed so far.
  };

  bool take(std::string_view type, json_view event) override {
    const auto [index, delta] = event.pick("index", "delta");
    if (type == "content_block_delta") {
      take_delta(index.count(), delta);
    } else if (type == "content_block_start") {
      open(index.count(), event["content_block"]);
    } else if (type == "message_start") {
      if (!blocks_.empty()) // A gateway has started over.
        give_up(cut_short().value());
      take_message(event["message"]);
    } else if (type == "message_delta") {
      take_usage(event["usage"]);
      take_stop_reason(delta);
    } else if (type == "message_stop") {
      end();
    } else if (type == "message" && event["content"].is_array()) {
      take_message(event);
      end();
    } else {
      return false;
    }
    return true;
  }

  void take_message(json_view message) {
    take_model(message["model"]);
    take_usage(message["usage"]);
    take_stop_reason(message);
    message["content"].for_each_item(
        [this](json_view block) { open(blocks_.size(), block); });
  }

  void take_stop_reason(json_view holder) {
    if (const auto why = holder["stop_reason"].text(); !why.empty())
      stop_reason_ = lowercase(why);
    append(explanation_, holder["stop_details"]["explanation"].text());
  }

  /// Each count is a running total, and a later event may leave any count out.
  void take_usage(json_view usage) {
    const auto update = [](std::uint64_t& total, json_view given) {
      if (given.count() > 0)
        total = given.count();
    };
    update(uncached_, usage["input_tokens"]);
    update(used_.cache_written, usage["cache_creation_input_tokens"]);
    update(used_.cached, usage["cache_read_input_tokens"]);
    update(used_.output, usage["output_tokens"]);
    used_.input = uncached_ + used_.cache_written + used_.cached;
    take_cost(usage, used_);
  }

  void open(std::uint64_t index, json_view block) {
    if (block.is_object() && has_room_after(blocks_.size()))
      blocks_.push_back({index, keep(block)});
  }

  open_block* block_at(std::uint64_t index) {
    const auto found =
        std::find_if(blocks_.rbegin(), blocks_.rend(),
                     [&](const auto& block) { return block.index == index; });
    return found == blocks_.rend() ? nullptr : &*found;
  }

  void take_delta(std::uint64_t index, json_view delta) {
    const auto [named, text, arguments, thinking, signature] =
        delta.pick("type", "text", "partial_json", "thinking", "signature");
    const auto type = named.text();
    if (type == "text_delta")
      return extend(index, "text", "text", text);
    if (type == "thinking_delta")
      return extend(index, "thinking", "thinking", thinking);
    if (type == "signature_delta")
      return extend(index, "thinking", "signature", signature);
    if (type != "input_json_delta")
      return;
    std::string room;
    if (auto* block = block_at(index))
      append(block->input, arguments.to_text(room));
    else
      give_up(cut_short().value());
  }

  void extend(std::uint64_t index, std::string_view type, std::string_view name,
              json_view more) {
    auto* block = block_at(index);
    if (block == nullptr || text_field(block->content, "type") != type) {
      if (!has_room_after(blocks_.size()))
        return;
      count(1);
      block = &blocks_.emplace_back(open_block{index, {{"type", type}}});
    }
    auto& text = append(block->content, name, more.text());
    if (more.is_string())
      may_recur(text, name);
  }

  token_usage usage() const override { return used_; }

  model_result conclude() override {
    const auto& why = stop_reason_;
    if (why == "model_context_window_exceeded")
      return stopped("the context window filled up", fault::refused,
                     model_error_kind::context_overflow);
    if (names_a_filter(why)) {
      const auto text = assemble(false).text;
      return why == "refusal"
                 ? refused_with(explanation_.empty() || text.empty()
                                    ? explanation_ + text
                                    : explanation_ + " It had written: " + text)
                 : filtered(why, text);
    }
    if (why == "schema_enforcement_failed")
      return stopped("its reply did not fit the schema", fault::transient);
    if (why == "pause_turn" || (why.empty() && (!ended() || blocks_.empty())))
      return cut_short();
    auto reply = assemble(why == "max_tokens");
    if (why == "tool_use" && reply.calls.empty())
      return cut_short();
    return reply;
  }

  model_reply assemble(bool hit_token_limit) {
    model_reply reply{.usage = usage(), .hit_token_limit = hit_token_limit};
    auto echoed = value::array();
    bool has_state = false;
    for (auto& block : blocks_) {
      auto& content = block.content;
      const auto type = text_field(content, "type");
      if (type == "tool_use") {
        // A server may close a call that the token limit cut, which makes the
        // call's input look complete.
        if (block.input.empty() &&
            !(hit_token_limit && &block == &blocks_.back()))
          block.input = arguments_in(field(content, "input"));
        reply.calls.push_back({std::string{text_field(content, "id")},
                               std::string{text_field(content, "name")},
                               std::move(block.input)});
        echoed.push_back({{"type", "tool_use"}});
      } else if (type == "text") {
        reply.text += text_field(content, "text");
        if (!trim(text_field(content, "text")).empty())
          echoed.push_back(std::move(content));
      } else {
        has_state = true;
        echoed.push_back(std::move(content));
      }
    }
    if (has_state)
      reply.provider_state =
          tag_state(asked_.origin, messages_format.name, std::move(echoed));
    return reply;
  }

  std::vector<open_block> blocks_;
  std::string stop_reason_;
  std::string explanation_; ///< Of a refusal.
  std::uint64_t uncached_ = 0;
  token_usage used_;
};

} // namespace

std::unique_ptr<reply_reader> messages_reply(const owned_request& asked) {
  return std::make_unique<messages_reader>(asked);
}

} // namespace troupe::core
