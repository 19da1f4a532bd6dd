#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "actors/base/step_actor.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

std::string_view without_markdown_marks(std::string_view text) {
  constexpr std::string_view marks = " \t*_`#.\"'";
  text.remove_prefix(std::min(text.find_first_not_of(marks), text.size()));
  return text.substr(0, text.find_last_not_of(marks) + 1);
}

/// Whether a line is nothing but the label, or ends in "verdict: label" or the
/// like. Both are in lower case.
bool line_states_label(std::string_view line, std::string_view label) {
  static constexpr std::array<std::string_view, 7> captions{
      "verdict", "answer", "category", "classification",
      "label",   "route",  "decision"};
  if (const auto colon = line.rfind(':'); colon != line.npos) {
    const auto caption = without_markdown_marks(line.substr(0, colon));
    if (std::ranges::none_of(captions, [&](std::string_view known) {
          return caption.ends_with(known);
        }))
      return false;
    line.remove_prefix(colon + 1);
  }
  return !label.empty() && without_markdown_marks(line) == label;
}

/// Whether a line states the label in bold, and then gives its reasons, as in
/// "**bug** - no refund is due".
bool line_leads_with_label(std::string_view line, std::string_view label) {
  const auto bold = fmt::format("**{}**", label);
  const auto at = line.find(bold);
  if (at == line.npos)
    return false;
  const auto rest = trim(line.substr(at + bold.size()));
  return std::ranges::any_of(
             std::array{"-", "–", "—", ":", ".", ",", "("},
             [rest](const char* mark) { return rest.starts_with(mark); }) &&
         line_states_label(line.substr(0, at + bold.size()), label);
}

/// Takes the route that the previous output, or a function, names.
class route_actor final : public step_actor {
public:
  using step_actor::step_actor;

private:
  void begin() override {
    const auto& chooser = kind<steps::route>().chooser;
    if (!chooser)
      return take(context().previous.text);
    call_user_function(
        chooser, context(), "route", [this](const result<shared_value>& label) {
          label ? take(share(to_text(**label))) : fail_step(label.error());
        });
  }

  void take(const shared_value& previous) {
    const auto& route = kind<steps::route>();
    const auto choice = lowercase(previous ? trim(text_of(previous)) : "");
    for (const auto& [label, target] : route.routes)
      if (lowercase(trim(label)) == choice)
        return start_child(0, *target, context(), label);
    // The reasons for a verdict often name the labels that it rules out.
    const auto lines = nonblank_lines(choice);
    for (const auto states : {&line_states_label, &line_leads_with_label}) {
      const auto is_stated = [&](const auto& entry) {
        const auto& [label, target] = entry;
        const auto wanted = lowercase(trim(label));
        return std::ranges::any_of(
            lines, [&](std::string_view line) { return states(line, wanted); });
      };
      if (std::ranges::count_if(route.routes, is_stated) == 1) {
        const auto& [label, target] =
            *std::ranges::find_if(route.routes, is_stated);
        return start_child(0, *target, context(), label);
      }
    }
    for (const auto& [label, target] : route.routes)
      if (mentions(choice, label))
        return start_child(0, *target, context(), label);
    if (route.otherwise)
      return start_child(0, *route.otherwise, context(), "default");
    warnings()(fmt::format("no route matches '{}', so none is taken",
                           previous ? excerpt(trim(text_of(previous))) : ""));
    finish(step_outcome::of(context().previous));
  }

  void on_child(std::size_t, step_outcome outcome) override {
    finish(std::move(outcome));
  }
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::route&) {
  return spawn_as<route_actor>(system, std::move(setup));
}

} // namespace troupe::core
