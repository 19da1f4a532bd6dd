#pragma once

#include "actors/base/run_plan.hpp"
#include "actors/sandbox/sandbox_actor.hpp"
#include "providers/io/mpsc_queue.hpp"
#include "runtime/api/runtime_state.hpp"

namespace troupe {

struct snapshot_of_forks;

/// What a sandbox's forks, and the runs that borrow it, start from. A fork has
/// its parent's, so that no fork's folder lies inside another's.
struct sandbox_lineage {
  core::sandbox_spec spec;
  std::shared_ptr<core::event_sink> events;
  std::shared_ptr<core::sandbox_provider> provider_of_forks;
  core::sandbox_spec of_forks; ///< All but a fork's name, folder and origin.
};

/// One sandbox actor of an application's, from its spawn to its release. It is
/// a port that refuses every call once its runtime has gone. No method blocks.
class sandbox_instance final : public core::sandbox_port {
public:
  using done_callback = std::function<void(core::result<void>)>;

  /// Spawns the actor, and may block. After the release, `clean_up` runs on the
  /// pool if it is set.
  static std::shared_ptr<sandbox_instance>
  spawn(const runtime_ptr& owner, core::engine& engine,
        std::shared_ptr<const sandbox_lineage> from, core::sandbox_spec spec,
        std::shared_ptr<core::sandbox_provider> provider,
        std::function<core::result<void>()> clean_up = {});

  ~sandbox_instance() override { close_and_forget(); }

  void submit(core::request_id id, core::sandbox_call call,
              callback then) override;
  void cancel(core::request_id id) override;

  /// Asks for the release, and calls back once the sandbox is gone.
  void close(done_callback then = [](const auto&) {});

  /// Empty until the sandbox is gone.
  std::vector<std::string> warnings() const {
    return release_->is_done ? release_->warnings : std::vector<std::string>{};
  }

  /// Only for use while the engine is held.
  const core::sandbox_handle& actor() const { return actor_; }

  runtime_ptr runtime;
  std::string name;
  std::shared_ptr<const sandbox_lineage> lineage;
  std::shared_ptr<snapshot_of_forks> origin; ///< Null unless this is a fork.
  const std::shared_ptr<core::sandbox_loans> loans =
      std::make_shared<core::sandbox_loans>();

private:
  struct release {
    /// Both the release and each asker call this, so that no asker is missed.
    void tell_all();

    core::result<void> outcome;
    std::vector<std::string> warnings;
    std::atomic<bool> is_done = false;
    core::io::mpsc_queue<done_callback> waiting;
  };

  /// No handle may outlive its actor system.
  void close_and_forget();

  const std::shared_ptr<release> release_ = std::make_shared<release>();
  core::sandbox_handle actor_;
  std::shared_ptr<core::sandbox_port> port_;
};

using instance_ptr = std::shared_ptr<sandbox_instance>;

} // namespace troupe
