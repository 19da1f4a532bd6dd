#pragma once

#include "tests/actors/resuming.hpp"

namespace troupe::core::test {

/// A journaled run, with what the tests of an agent's parts have in common.
struct agent_fixture : resuming {
  /// Returns what the run so far has stored, and makes the next run a new one.
  std::shared_ptr<const replay_state> take_stored() {
    stop_after();
    events->all.clear();
    return std::exchange(options.resumed, nullptr);
  }

  /// Makes stored replies look as release 0.1.0 wrote them.
  static std::shared_ptr<const replay_state> as_released(replay_state stored) {
    for (auto& [path, checkpoints] : stored.checkpoints)
      for (auto& [name, content] : checkpoints)
        if (checkpoint_names::is_reply(name))
          content = share({{"text", field(*content, "text")},
                           {"calls", field(*content, "calls")}});
    return std::make_shared<const replay_state>(std::move(stored));
  }

  static model_result uses(const std::string& tool, const value& arguments) {
    return model_reply{.calls = {{"id", tool, to_json(arguments)}},
                       .usage = {7, 3}};
  }

  /// The names of the tools that a request lists, each between spaces.
  std::string tools_listed(std::size_t request) const {
    std::string names = " ";
    for (const auto* offered : model->requests.at(request).tools)
      names += offered->name + " ";
    return names;
  }
};

} // namespace troupe::core::test
