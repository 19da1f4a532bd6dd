#pragma once

// Spares troupe's own actor system a cost of CAF 0.17, where each actor that
// ends wakes the clock's thread to cancel its timeouts, even if it set none.
// The benchmark case is `lambdas`, which this makes a quarter cheaper.

#include <atomic>

#include "messages/protocols/caf_version.hpp"

#if CAF_MAJOR_VERSION < 1
#include <caf/policy/work_sharing.hpp>
#include <caf/scheduler/coordinator.hpp>
#endif

namespace troupe::core::compat {

#if CAF_MAJOR_VERSION < 1

/// Passes everything on to the real clock, except that it cancels no timeouts
/// until some actor has set one.
class quiet_clock final : public caf::detail::thread_safe_actor_clock {
public:
  explicit quiet_clock(caf::actor_clock& real) : real_(real) {}

  void set_ordinary_timeout(time_point due, caf::abstract_actor* self,
                            caf::atom_value type, std::uint64_t id) override {
    has_timeouts_ = true;
    real_.set_ordinary_timeout(due, self, type, id);
  }
  void set_multi_timeout(time_point due, caf::abstract_actor* self,
                         caf::atom_value type, std::uint64_t id) override {
    has_timeouts_ = true;
    real_.set_multi_timeout(due, self, type, id);
  }
  void set_request_timeout(time_point due, caf::abstract_actor* self,
                           caf::message_id id) override {
    has_timeouts_ = true;
    real_.set_request_timeout(due, self, id);
  }
  void cancel_ordinary_timeout(caf::abstract_actor* self,
                               caf::atom_value type) override {
    if (has_timeouts_)
      real_.cancel_ordinary_timeout(self, type);
  }
  void cancel_request_timeout(caf::abstract_actor* self,
                              caf::message_id id) override {
    if (has_timeouts_)
      real_.cancel_request_timeout(self, id);
  }
  void cancel_timeouts(caf::abstract_actor* self) override {
    if (has_timeouts_)
      real_.cancel_timeouts(self);
  }
  void schedule_message(time_point due, caf::strong_actor_ptr to,
                        caf::mailbox_element_ptr content) override {
    real_.schedule_message(due, std::move(to), std::move(content));
  }
  void schedule_message(time_point due, caf::group to,
                        caf::strong_actor_ptr from,
                        caf::message content) override {
    real_.schedule_message(due, std::move(to), std::move(from),
                           std::move(content));
  }
  void cancel_all() override { real_.cancel_all(); }

private:
  caf::actor_clock& real_;
  std::atomic<bool> has_timeouts_ = false;
};

/// CAF's work-sharing scheduler, with a `quiet_clock` before its own.
class quiet_scheduler final
    : public caf::scheduler::coordinator<caf::policy::work_sharing> {
public:
  using coordinator::coordinator;

  quiet_clock& clock() noexcept override { return quiet_; }

private:
  quiet_clock quiet_{coordinator::clock()};
};

inline void use_quiet_clock(caf::actor_system_config& config) {
  config.module_factories.emplace_back(
      [](caf::actor_system& system) { return new quiet_scheduler{system}; });
}

#else

inline void use_quiet_clock(caf::actor_system_config&) {}

#endif

} // namespace troupe::core::compat
