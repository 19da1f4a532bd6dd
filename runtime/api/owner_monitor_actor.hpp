#pragma once

#include <troupe/caf.hpp>

#include "messages/protocols/all.hpp"

namespace troupe {

/// Watches the owners of a runtime's runs. A run does not watch its own: a
/// monitor that has died costs its long-lived owner memory for good.
class owner_monitor {
public:
  explicit owner_monitor(caf::actor_system& system);

  /// Dismisses every run.
  ~owner_monitor();

  /// Sends `run` a `dismiss_run` when `owner`, if there is one, dies.
  void add(caf::actor run, caf::actor owner) const;

private:
  caf::actor actor_;
};

} // namespace troupe
