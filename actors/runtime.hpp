#pragma once

#include "actors/run_options.hpp"
#include "flows/flow.hpp"
#include "messages/values/catalogue.hpp"

namespace troupe::core {

/// The library's front door. It owns an actor system, and is used from one
/// thread at a time.
class runtime {
public:
  explicit runtime(services outside, std::size_t max_model_calls = 64);

  /// Cancels what still runs, and returns once every sandbox is released.
  ~runtime();

  /// Starts a run and gives the means to cancel it, which must not outlive the
  /// runtime. `answer` is called once, on another thread, after the run's
  /// sandboxes are gone. Fails, having started nothing, if the flow cannot run.
  tl::expected<cancellation, diagnostics>
  start(std::shared_ptr<const flow> whole, run_options options,
        std::function<void(run_result)> answer);

private:
  struct parts;
  std::unique_ptr<parts> parts_;
};

} // namespace troupe::core
