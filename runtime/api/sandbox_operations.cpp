#include "runtime/api/sandbox_operations.hpp"

#include <future>

namespace troupe {

void on_the_pool(const operation& on, std::function<core::result<void>()> work,
                 std::function<void(core::result<void>)> then) {
  const auto engine = on.instance->runtime->engine();
  if (!engine)
    return then(core::fail(on.instance->runtime->why_closed(),
                           core::fault::sandbox_lost));
  engine->executor().compute<core::result<void>>(
      [work = std::move(work)](const std::stop_token&) { return work(); },
      [then = std::move(then), executor = engine->share_executor()](
          const core::result<core::result<void>>& done) {
        then(done ? *done : core::result<void>{core::fail(done.error())});
      });
}

core::sandbox_reply call_and_wait(core::call_chain& chain,
                                  core::sandbox_call call) {
  const auto answered = std::make_shared<std::promise<core::sandbox_reply>>();
  auto answer = answered->get_future();
  chain.call(std::move(call), [answered](core::sandbox_reply reply) {
    answered->set_value(std::move(reply));
  });
  return answer.get();
}

} // namespace troupe
