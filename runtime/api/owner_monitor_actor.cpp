#include "runtime/api/owner_monitor_actor.hpp"

#include <unordered_set>

namespace troupe {
namespace {

/// The monitor holds only addresses, so it keeps no run or owner alive.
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
      owner_of_run_[run.address()] = its_owner;
      if (owner && !runs_of_owner_.contains(its_owner))
        watch(owner);
      if (owner)
        runs_of_owner_[its_owner].insert(run.address());
    }};
  }

  void on_exit() override {
    for (const auto& run : owner_of_run_)
      dismiss(run.first);
    owner_of_run_.clear();
    runs_of_owner_.clear();
  }

private:
  static void dismiss(const caf::actor_addr& run) {
    if (const auto alive = caf::actor_cast<caf::actor>(run))
      core::compat::post(alive, core::dismiss_run{});
  }

  void on_down(const caf::actor_addr& down) {
    // CAF 0.17 cannot hash the null address that stands for no owner.
    if (const auto run = owner_of_run_.extract(down); run && run.mapped())
      if (const auto owner = runs_of_owner_.find(run.mapped());
          owner != runs_of_owner_.end())
        owner->second.erase(down);
    if (const auto owner = runs_of_owner_.extract(down))
      for (const auto& run : owner.mapped())
        dismiss(run);
  }

  std::unordered_map<caf::actor_addr, caf::actor_addr> owner_of_run_;
  std::unordered_map<caf::actor_addr, std::unordered_set<caf::actor_addr>>
      runs_of_owner_;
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
