#pragma once

#include "messages/interfaces/sandbox_provider.hpp"
#include "providers/io/event_loop.hpp"
#include "providers/sandboxes/launch_plan.hpp"
#include "providers/sandboxes/start_queue.hpp"

namespace troupe::core {

/// The provider of every sandbox that runs a guest. A `launch_plan` says how
/// one kind differs from the others.
class guest_provider final : public sandbox_provider {
public:
  static constexpr std::chrono::seconds usual_heartbeat{5};
  using planner = std::function<launch_plan(const sandbox_spec&)>;

  /// A guest that has open calls and answers no ping for six `heartbeat`s
  /// counts as lost. `plan` may be called on a scheduler thread, so it may
  /// block only for a workspace that is `elsewhere`, whose sandbox is
  /// provisioned on the pool.
  guest_provider(io::event_loop& loop, planner plan,
                 std::chrono::milliseconds heartbeat = usual_heartbeat,
                 std::shared_ptr<start_queue> starts =
                     std::make_shared<start_queue>(SIZE_MAX))
      : loop_(loop), plan_(std::move(plan)), heartbeat_(heartbeat),
        starts_(std::move(starts)) {}

  std::shared_ptr<sandbox_session> provision(sandbox_spec spec,
                                             listener notify) override;

  result<void> can_provision(const sandbox_spec& spec) const override {
    return objection ? objection(spec) : result<void>{};
  }

  std::function<result<void>(const sandbox_spec&)> objection; ///< May be null.

private:
  io::event_loop& loop_;
  planner plan_;
  std::chrono::milliseconds heartbeat_;
  std::shared_ptr<start_queue> starts_;
};

} // namespace troupe::core
