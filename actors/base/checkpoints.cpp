#include "actors/base/checkpoints.hpp"

#include <fmt/format.h>

#include "flows/lookup.hpp"

namespace troupe::core {

void checkpoints::record(std::string_view name, shared_value content) const {
  if (const auto& options = plan_->options;
      options.journaled || options.recorded)
    options.events->publish(
        {*path_,
         events::checkpoint_recorded{std::string{name}, std::move(content)}});
}

shared_value checkpoints::lookup(std::string_view name) const {
  const auto& earlier = plan_->options.resumed;
  return earlier ? earlier->lookup(*path_, name) : nullptr;
}

shared_value checkpoints::lookup_in_recording(std::string_view name) const {
  const auto& earlier = plan_->options.replayed;
  return earlier ? earlier->lookup(*path_, name) : nullptr;
}

bindings checkpoints::next_builtins() {
  const auto name = fmt::format("{}-{}{}", checkpoint_names::builtins,
                                is_inner_ ? "inner-" : "", ++builtins_given_);
  auto all = builtin_values();
  const auto restored = lookup(name);
  const auto frozen = restored ? restored : lookup_in_recording(name);
  auto written = value::object();
  for (auto& [builtin, content] : all) {
    if (frozen && !field(*frozen, builtin).is_null())
      content = {frozen, &field(*frozen, builtin)};
    written[builtin] = *content;
  }
  if (!restored)
    record(name, share(std::move(written)));
  return all;
}

} // namespace troupe::core
