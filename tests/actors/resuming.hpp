#pragma once

#include <set>

#include "providers/journal/journal.hpp"
#include "tests/actors/actor_fixture.hpp"

namespace troupe::core::test {

/// Runs a flow with a journal, and can make the next run a resume of it.
struct resuming : actor_fixture {
  resuming() { options.journaled = true; }

  /// Makes the next run a resume, by way of a real journal of the first `count`
  /// events so far.
  void stop_after(std::size_t count = SIZE_MAX) {
    events->all.erase(
        events->all.begin() +
            static_cast<std::ptrdiff_t>(std::min(count, events->all.size())),
        events->all.end());
    const scratch run;
    const auto kept =
        journal::create(run.root, "", value::object(), line_codec{}).value();
    for (const auto& happened : events->all)
      if (!std::holds_alternative<events::run_started>(happened.body))
        kept->read(happened);
    kept->flush();
    options.resumed = std::make_shared<const replay_state>(
        parse_journal(run.read(journal_name), line_codec{}).value().replay);
    model->requests.clear();
    for (const auto& each : provider->made)
      each->started.clear();
  }

  texts commands() const {
    texts all;
    for (const auto& each : provider->made)
      all.insert(all.end(), each->started.begin(), each->started.end());
    return all;
  }

  /// Counts the checkpoints that were recorded again under the same name.
  std::size_t repeats() const {
    std::set<std::string> seen;
    std::size_t count = 0;
    const auto see = [&](const std::string& name) {
      count += seen.insert(name).second ? 0 : 1;
    };
    for (const auto& [path, answered] : events->of<events::model_answered>())
      see(path + std::to_string(answered.turn));
    for (const auto& [path, done] : events->of<events::tool_finished>())
      see(path + done.checkpoint);
    for (const auto& [path, noted] : events->of<events::checkpoint_recorded>())
      if (noted.name == checkpoint_names::result && noted.content->is_string())
        see(path + noted.name);
    return count;
  }
};

} // namespace troupe::core::test
