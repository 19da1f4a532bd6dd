#include "actors/base/checkpoints.hpp"

#include <fmt/format.h>

#include "flows/lookup.hpp"

namespace troupe::core {

void notebook::note(std::string_view name, shared_value content) const {
  if (const auto& options = plan_->options;
      options.journaled || options.recorded)
    options.events->publish(
        {*path_, events::noted{std::string{name}, std::move(content)}});
}

shared_value notebook::recall(std::string_view name) const {
  const auto& past = plan_->options.resumed;
  return past ? past->note(*path_, name) : nullptr;
}

shared_value notebook::replay(std::string_view name) const {
  const auto& past = plan_->options.replayed;
  return past ? past->note(*path_, name) : nullptr;
}

bindings notebook::next_builtins() {
  const auto name = fmt::format("{}-{}{}", note_names::builtins,
                                is_inner_ ? "inner-" : "", ++builtins_given_);
  auto all = builtin_values();
  const auto recalled = recall(name);
  const auto frozen = recalled ? recalled : replay(name);
  auto written = value::object();
  for (auto& [builtin, content] : all) {
    if (frozen && !field(*frozen, builtin).is_null())
      content = {frozen, &field(*frozen, builtin)};
    written[builtin] = *content;
  }
  if (!recalled)
    note(name, share(std::move(written)));
  return all;
}

} // namespace troupe::core
