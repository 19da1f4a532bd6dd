#pragma once

#include "messages/interfaces/sandbox_provider.hpp"
#include "providers/io/event_loop.hpp"
#include "providers/sandboxes/launch_plan.hpp"

namespace troupe::core {

/// The provider of every sandbox that runs a guest. A `launch_plan` says how
/// one kind differs from the others.
class guest_provider final : public sandbox_provider {
public:
  using planner = std::function<launch_plan(const sandbox_spec&)>;

  /// A guest that has open calls and answers no ping for six `heartbeat`s
  /// counts as lost. `plan` may be called on a scheduler thread, so it may
  /// block only for a workspace that is `elsewhere`, whose sandbox the sync
  /// thread provisions.
  guest_provider(io::event_loop& loop, planner plan,
                 std::chrono::milliseconds heartbeat = std::chrono::seconds{5})
      : loop_(loop), plan_(std::move(plan)), heartbeat_(heartbeat) {}

  std::shared_ptr<sandbox_session> provision(sandbox_spec spec,
                                             listener notify) override;

private:
  io::event_loop& loop_;
  planner plan_;
  std::chrono::milliseconds heartbeat_;
};

} // namespace troupe::core
