#include "providers/models/scripted.hpp"

#include <fmt/format.h>

namespace troupe::core {
namespace {

/// How far a conversation has got through its script.
struct position {
  std::size_t answers_given = 0;
  std::size_t calls_made = 0;           ///< The turns so far that made a call.
  const chat_content* prompt = nullptr; ///< The latest prompt, if any.
  const chat_content* result = nullptr; ///< The latest tool result, if any.
};

/// Reads from the end, and no further back than a script of so many turns can
/// tell, so that a long history costs nothing.
position position_in(const model_request& request, std::size_t turns) {
  position at;
  for (auto message = request.messages.rbegin();
       message != request.messages.rend() && at.answers_given < turns;
       ++message) {
    if (message->from == speaker::user && at.prompt == nullptr)
      at.prompt = &message->content;
    else if (message->from == speaker::tool && at.result == nullptr)
      at.result = &message->content;
    else if (message->from == speaker::assistant)
      ++(message->calls.empty() ? at.answers_given : at.calls_made);
  }
  return at;
}

std::string fill(std::string_view text, const position& at) {
  constexpr std::string_view prompt = "{{prompt}}";
  constexpr std::string_view result = "{{result}}";
  std::string filled;
  while (!text.empty()) {
    const bool is_hole = text.starts_with(prompt) || text.starts_with(result);
    if (!is_hole)
      filled += text.front();
    else if (text.starts_with(prompt) && at.prompt != nullptr)
      filled += joined_text(*at.prompt);
    // Any further parts of a result are troupe's notices to the model.
    else if (text.starts_with(result) && at.result != nullptr)
      filled += text_in(at.result->parts().front());
    text.remove_prefix(is_hole ? prompt.size() : 1);
  }
  return filled;
}

/// Each `say` ends one answer. When the answers run out, the last is repeated.
const value& turn_at(const value& turns, const position& at) {
  std::size_t start = 0;
  auto to_skip = at.answers_given;
  for (std::size_t next = 0; to_skip > 0 && next + 1 < turns.size(); ++next) {
    if (turns[next].contains("say")) {
      start = next + 1;
      --to_skip;
    }
  }
  return turns[std::min(start + at.calls_made, turns.size() - 1)];
}

class scripted final : public model {
public:
  explicit scripted(model_choice choice) : choice_(std::move(choice)) {}

  cancellation complete(const model_request& request,
                        std::function<void(model_result)> done) override {
    done(play(request));
    return [] {};
  }

  std::string endpoint() const override { return choice_.name; }
  std::string name() const override { return "scripted"; }
  std::optional<model_price> price() const override { return choice_.price; }

private:
  model_result play(const model_request& request) const {
    const auto& own = field(*choice_.script, request.agent);
    const auto& turns = own.is_null() ? field(*choice_.script, "default") : own;
    if (turns.empty())
      return tl::unexpected{model_failure{
          {.message = fmt::format("{} has no turns for '{}': add them, or a "
                                  "'default'",
                                  choice_.name, request.agent)}}};
    const auto at = position_in(request, turns.size());
    const auto& turn = turn_at(turns, at);
    if (turn.contains("say"))
      return model_reply{.text = fill(text_field(turn, "say"), at)};
    auto arguments = field(turn, "args");
    for (auto& argument : arguments)
      if (argument.is_string())
        argument = fill(argument.get_ref<const std::string&>(), at);
    return model_reply{
        .calls = {{.id = fmt::format("call_{}", request.messages.size()),
                   .name = std::string{text_field(turn, "call")},
                   .arguments = to_json(arguments)}}};
  }

  model_choice choice_;
};

} // namespace

std::shared_ptr<model> scripted_model(model_choice choice) {
  return std::make_shared<scripted>(std::move(choice));
}

} // namespace troupe::core
