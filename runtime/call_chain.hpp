#pragma once

#include "messages/interfaces/sandbox_port.hpp"

namespace troupe::core {

/// Makes the calls of one operation, one after another, so that one `cancel`
/// stops whichever is open and all that would follow. No method blocks.
class call_chain {
public:
  using chains = std::vector<std::shared_ptr<call_chain>>;

  explicit call_chain(std::shared_ptr<sandbox_port> to) : port(std::move(to)) {}

  void call(sandbox_call next, sandbox_port::callback then) {
    if (is_cancelled)
      return then(fail("cancelled", fault::cancelled));
    const auto id = sandbox_port::new_id();
    open_ = id;
    port->submit(id, std::move(next), std::move(then));
    // A cancel may have overtaken the call.
    if (is_cancelled)
      port->cancel(id);
  }

  void cancel() {
    is_cancelled = true;
    if (const auto id = open_.load(); id != 0)
      port->cancel(id);
    if (const auto others = others_.load())
      for (const auto& each : *others)
        each->cancel();
  }

  /// Extends `cancel` to calls that the operation makes to other sandboxes.
  void also_cancel(chains others) {
    others_ = std::make_shared<const chains>(std::move(others));
    if (is_cancelled)
      cancel();
  }

  const std::shared_ptr<sandbox_port> port;
  std::atomic<bool> is_cancelled = false;

private:
  std::atomic<request_id> open_ = 0;
  std::atomic<std::shared_ptr<const chains>> others_;
};

using chain_ptr = std::shared_ptr<call_chain>;

} // namespace troupe::core
