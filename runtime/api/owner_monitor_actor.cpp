#include "runtime/api/owner_monitor.hpp"

#include <unordered_set>

namespace troupe {
namespace {

/// It holds only addresses, which keep nobody alive.
class owner_monitor_actor final : public caf::event_based_actor {
public:
  using caf::event_based_actor::event_based_actor;

  caf::behavior make_behavior() override {
    return {[this](const caf::actor& run, const caf::actor& owner) {
      const auto watch = [this](const caf::actor& other) {
        core::compat::watch(*this, other, [this](const caf::actor_addr& down) {
          on_down(down);
        });
      };
      watch(run);
      const auto its_owner = owner ? owner.address() : caf::actor_addr{};
      owners_[run.address()] = its_owner;
      if (owner && !runs_.contains(its_owner))
        watch(owner);
      if (owner)
        runs_[its_owner].insert(run.address());
    }};
  }

  void on_exit() override {
    for (const auto& run : owners_)
      dismiss(run.first);
    owners_.clear();
    runs_.clear();
  }

private:
  static void dismiss(const caf::actor_addr& run) {
    if (const auto alive = caf::actor_cast<caf::actor>(run))
      core::compat::post(alive, core::dismiss_run{});
  }

  void on_down(const caf::actor_addr& down) {
    if (const auto run = owners_.extract(down))
      if (const auto owner = runs_.find(run.mapped()); owner != runs_.end())
        owner->second.erase(down);
    if (const auto owner = runs_.extract(down))
      for (const auto& run : owner.mapped())
        dismiss(run);
  }

  std::unordered_map<caf::actor_addr, caf::actor_addr>
      owners_; ///< Of each run.
  std::unordered_map<caf::actor_addr, std::unordered_set<caf::actor_addr>>
      runs_;
};

} // namespace

owner_monitor::owner_monitor(caf::actor_system& system)
    : actor_(system.spawn<owner_monitor_actor>()) {}

owner_monitor::~owner_monitor() {
  caf::anon_send_exit(actor_, caf::exit_reason::user_shutdown);
}

void owner_monitor::add(caf::actor run, caf::actor owner) const {
  core::compat::post(actor_, std::move(run), std::move(owner));
}

} // namespace troupe
