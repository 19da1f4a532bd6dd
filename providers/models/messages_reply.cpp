// Reads replies in Anthropic's Messages format.

#include <algorithm>

#include "messages/text/text.hpp"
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

  bool take(std::string_view type, const value& event) override {
    if (type == "content_block_delta") {
      take_delta(count_in(event, "index"), field(event, "delta"));
    } else if (type == "content_block_start") {
      open(count_in(event, "index"), field(event, "content_block"));
    } else if (type == "message_start") {
      if (!blocks_.empty()) // A gateway has started over.
        give_up(cut_short().value());
      take_message(field(event, "message"));
    } else if (type == "message_delta") {
      take_usage(field(event, "usage"));
      take_stop_reason(field(event, "delta"));
    } else if (type == "message_stop") {
      end();
    } else if (type == "message" && field(event, "content").is_array()) {
      take_message(event);
      end();
    } else {
      return false;
    }
    return true;
  }

  void take_message(const value& message) {
    take_usage(field(message, "usage"));
    take_stop_reason(message);
    for (const auto& block : field(message, "content"))
      open(blocks_.size(), block);
  }

  void take_stop_reason(const value& holder) {
    if (const auto why = text_field(holder, "stop_reason"); !why.empty())
      stop_reason_ = why;
  }

  /// Each count is a running total, and a later event may leave any count out.
  void take_usage(const value& usage) {
    const auto update = [&](std::uint64_t& total, std::string_view name) {
      if (const auto given = count_in(usage, name); given > 0)
        total = given;
    };
    update(uncached_, "input_tokens");
    update(cache_writes_, "cache_creation_input_tokens");
    update(cache_reads_, "cache_read_input_tokens");
    update(output_, "output_tokens");
  }

  void open(std::uint64_t index, const value& block) {
    if (block.is_object() && has_room_after(blocks_.size()))
      blocks_.push_back({index, keep(block)});
  }

  open_block* block_at(std::uint64_t index) {
    const auto found =
        std::find_if(blocks_.rbegin(), blocks_.rend(),
                     [&](const auto& block) { return block.index == index; });
    return found == blocks_.rend() ? nullptr : &*found;
  }

  void take_delta(std::uint64_t index, const value& delta) {
    const auto type = text_field(delta, "type");
    if (type == "text_delta")
      return extend(index, "text", "text", delta);
    if (type == "thinking_delta")
      return extend(index, "thinking", "thinking", delta);
    if (type == "signature_delta")
      return extend(index, "thinking", "signature", delta);
    if (type != "input_json_delta")
      return;
    if (auto* block = block_at(index))
      append(block->input, arguments_in(field(delta, "partial_json")));
    else
      give_up(cut_short().value());
  }

  void extend(std::uint64_t index, const char* type, const char* name,
              const value& delta) {
    if (const auto* block = block_at(index);
        block == nullptr || text_field(block->content, "type") != type)
      open(index, {{"type", type}});
    if (failed())
      return;
    auto& text = block_at(index)->content[name];
    if (!text.is_string())
      text = "";
    append(text.get_ref<std::string&>(), text_field(delta, name));
  }

  token_usage usage() const override {
    return {uncached_ + cache_writes_ + cache_reads_, output_, cache_reads_};
  }

  model_result conclude() override {
    const auto& why = stop_reason_;
    if (why == "model_context_window_exceeded")
      return stopped("the context window filled up", fault::refused,
                     model_error_kind::context_overflow);
    if (why == "refusal")
      return stopped("it refused to answer", fault::refused);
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
  std::uint64_t uncached_ = 0;
  std::uint64_t cache_writes_ = 0;
  std::uint64_t cache_reads_ = 0;
  std::uint64_t output_ = 0;
};

} // namespace

std::unique_ptr<reply_reader> messages_reply(const owned_request& asked) {
  return std::make_unique<messages_reader>(asked);
}

} // namespace troupe::core
