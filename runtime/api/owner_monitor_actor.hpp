#pragma once

#include <troupe/caf.hpp>

#include "messages/protocols/all.hpp"

namespace troupe {

/// Owns the actor that watches the owners of a runtime's runs. A run does not
/// monitor its own owner, because CAF keeps memory in a long-lived actor for
/// every short-lived one that has ever monitored it.
class owner_monitor {
public:
  explicit owner_monitor(caf::actor_system& system);

  /// Sends every run a `dismiss_run`.
  ~owner_monitor();

  /// Sends `run` a `dismiss_run` when `owner` dies. `owner` may be null.
  void add(caf::actor run, caf::actor owner) const;

private:
  caf::actor actor_;
};

} // namespace troupe
