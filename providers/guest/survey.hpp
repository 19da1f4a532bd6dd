#pragma once

// Finds out what `packages` and `setup` did, so that the host knows whether
// other sandboxes can inherit it.

#include <ctime>
#include <functional>

#include "messages/values/sandbox_calls.hpp"

namespace troupe::core::guest {

/// Files are stamped by a clock that moves in ticks. This waits for the next
/// tick, which no earlier change can carry.
timespec next_tick();

class surveyor {
public:
  /// `on_progress` is called often during a walk, which may take long.
  surveyor(std::string workspace, std::string scratch, bool is_in_an_image,
           std::function<void()> on_progress)
      : workspace_(std::move(workspace)), scratch_(std::move(scratch)),
        is_in_an_image_(is_in_an_image), on_progress_(std::move(on_progress)) {}

  setup_survey survey(const survey_setup& asked);

private:
  std::string workspace_;
  std::string scratch_;
  bool is_in_an_image_;
  std::function<void()> on_progress_;
  timespec since_{};
};

} // namespace troupe::core::guest
