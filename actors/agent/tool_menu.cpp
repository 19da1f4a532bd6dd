#include "actors/agent/tool_menu.hpp"

#include <algorithm>

#include "actors/agent/delegator.hpp"

namespace troupe::core {
namespace {

/// An actor reads only the start of a long text.
constexpr std::size_t most_read_for_cues = 16 * 1024;

bool names_a_picture_file(std::string_view text) {
  constexpr std::array<std::string_view, 8> endings{
      "png", "jpg", "jpeg", "gif", "webp", "PNG", "JPG", "JPEG"};
  text = text.substr(0, most_read_for_cues);
  for (auto dot = text.find('.'); dot != text.npos && dot + 1 < text.size();
       dot = text.find('.', dot + 1))
    for (const auto ending : endings)
      if (text[dot + 1] == ending.front() &&
          text.substr(dot + 1).starts_with(ending))
        return true;
  return false;
}

bool holds_any_cue(std::string_view text,
                   std::initializer_list<std::string_view> cues) {
  return std::ranges::any_of(cues, [&](std::string_view cue) {
    return text.substr(0, most_read_for_cues).find(cue) != text.npos;
  });
}

/// A hosted loop's tools are fixed when its session starts.
bool lists_every_tool(const step_actor& step) {
  return step.access() == nullptr || step.access()->is_listed ||
         !step.kind<steps::ask>().agent->run_on.name.empty();
}

} // namespace

tool_menu::tool_menu(const tool_set& tools)
    : tools_(tools), lists_process_(lists_every_tool(tools.step())),
      lists_view_image_(lists_process_) {}

void tool_menu::read(const chat_message& message) {
  const bool is_authored = message.from <= speaker::user;
  for (const auto& part : message.content.parts()) {
    const auto text = text_in(part);
    lists_process_ =
        lists_process_ || (is_authored && holds_any_cue(text, {"process"}));
    lists_view_image_ =
        lists_view_image_ || names_a_picture_file(text) ||
        (is_authored && holds_any_cue(text, {"image", "picture", "screenshot",
                                             "photo", "chart", "plot"}));
  }
  for (const auto& call : message.calls) {
    lists_process_ = lists_process_ || call.name.ends_with("process");
    lists_view_image_ = lists_view_image_ || call.name == "view_image" ||
                        names_a_picture_file(call.arguments);
  }
}

void tool_menu::list_in(std::vector<const tool_spec*>& listed) const {
  listed.clear();
  listed.reserve(tools_.all().size());
  for (const auto& offered : tools_.all()) {
    const auto& spec = *offered.spec;
    const bool awaits_a_cue =
        spec.yields_its_name &&
        ((!lists_process_ && spec.name == "process") ||
         (!lists_view_image_ && spec.name == "view_image"));
    if (!awaits_a_cue && (!offered.delegates() || may_delegate(tools_.step())))
      listed.push_back(&spec);
  }
}

} // namespace troupe::core
