#pragma once

// Translates the library's public options and results to and from those of
// runtime/launch.hpp.

#include "runtime/api/runtime_state.hpp"
#include "runtime/cancel_source.hpp"

namespace troupe {

struct workflow_source;

struct start_request {
  workflow work;
  std::optional<std::string> input;
  run_options options;
  std::shared_ptr<core::cancel_source> cancel =
      std::make_shared<core::cancel_source>();
  /// If set, this sees every event on the thread that publishes it.
  std::function<void(const core::event&)> observe;
  /// Called once, on any thread, and at once if the run cannot start. It must
  /// not block.
  std::function<void(run_result)> answer;
};

/// Starts a run. It may read and write files, so no actor may call it.
void start_run(const runtime_ptr& runtime, start_request request);

/// The options of a run of this workflow for which the caller has set nothing.
core::run_options
default_options(const core::private_access::runtime_parts& runtime,
                const std::shared_ptr<const workflow_source>& source);

event as_public(const core::event& happened, const core::line_codec& codec);

} // namespace troupe
