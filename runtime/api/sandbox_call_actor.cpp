#include "runtime/api/sandbox_call_actor.hpp"

namespace troupe {
namespace {

/// Receives the answer to one call, and passes it to the thread that waits.
class sandbox_call_actor final : public core::sandbox_client::base {
public:
  sandbox_call_actor(caf::actor_config& config,
                     std::shared_ptr<std::promise<core::sandbox_reply>> answer)
      : core::sandbox_client::base(config), answer_(std::move(answer)) {}

  behavior_type make_behavior() override {
    return {[this](core::call_answered& answered) {
      std::exchange(answer_, nullptr)->set_value(std::move(answered.reply));
      quit();
    }};
  }

  void on_exit() override {
    if (answer_)
      answer_->set_value(core::fail("the sandbox's actor has ended"));
  }

private:
  std::shared_ptr<std::promise<core::sandbox_reply>> answer_;
};

} // namespace

std::future<core::sandbox_reply>
call_from_thread(caf::actor_system& system, const core::sandbox_handle& to,
                 core::sandbox_call call) {
  const auto answered = std::make_shared<std::promise<core::sandbox_reply>>();
  auto answer = answered->get_future();
  const core::sandbox_client client =
      system.spawn<sandbox_call_actor>(answered);
  const auto id = core::request_id_of(client->id(), 0);
  core::compat::post(to, core::submit_call{id, std::move(call), {client, id}});
  return answer;
}

} // namespace troupe
