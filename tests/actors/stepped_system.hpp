#pragma once

// An actor system whose actors run only when a test says so.

#include <deque>

#include "messages/protocols/all.hpp"
#include "messages/protocols/caf_scheduler.hpp"
#include "runtime/engine.hpp"

#if CAF_MAJOR_VERSION >= 1
#include <caf/detail/actor_system_access.hpp>
#endif

namespace troupe::core::test {

struct stepped_config : caf::actor_system_config {
  stepped_config() {
    register_types(*this);
#if CAF_MAJOR_VERSION < 1
    set("scheduler.policy", caf::atom("testing"));
#endif
  }
};

inline void resume_first(std::deque<caf::resumable*>& jobs, compat::worker* on,
                         std::size_t messages) {
  auto* job = jobs.front();
  jobs.pop_front();
  if (job->resume(on, messages) == caf::resumable::resume_later)
    jobs.push_front(job);
  else
    intrusive_ptr_release(job);
}

#if CAF_MAJOR_VERSION < 1

struct stepped_system {
  void step(std::size_t messages = 1) {
    resume_first(jobs, system.dummy_execution_unit(), messages);
  }

  stepped_config config;
  caf::actor_system system{config};
  caf::scheduler::test_coordinator& scheduler =
      dynamic_cast<caf::scheduler::test_coordinator&>(system.scheduler());
  std::deque<caf::resumable*>& jobs = scheduler.jobs;
};

#else

struct stepped_system {
  class job_list final : public caf::scheduler {
  public:
    explicit job_list(stepped_system& owner) : owner_(owner) {}

    void schedule(caf::resumable* job) override { owner_.jobs.push_back(job); }
    void delay(caf::resumable* job) override { schedule(job); }
    void start() override {}
    void stop() override {
      while (!owner_.jobs.empty())
        owner_.step();
    }

  private:
    stepped_system& owner_;
  };

  static void install(caf::actor_system& made, caf::actor_system_config&,
                      void* self) {
    auto& owner = *static_cast<stepped_system*>(self);
    auto list = std::make_unique<job_list>(owner);
    owner.scheduler = list.get();
    caf::detail::actor_system_access{made}.scheduler(std::move(list));
  }

  void step(std::size_t messages = 1) {
    resume_first(jobs, scheduler, messages);
  }

  std::deque<caf::resumable*> jobs;
  caf::scheduler* scheduler = nullptr;
  stepped_config config;
  caf::actor_system system{config, install, this};
};

#endif

} // namespace troupe::core::test
