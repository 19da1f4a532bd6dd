#pragma once

#include <condition_variable>
#include <thread>

#include "cli/live/frame.hpp"
#include "providers/journal/event_bus.hpp"

namespace troupe::core::cli {

/// Keeps a picture of the run at the foot of the terminal. Reading an event
/// only updates the tree, and another thread draws. So a terminal that stalls
/// loses frames, while the view loses no event and holds nothing up.
class live_view final : public event_reader {
public:
  /// Returns null unless standard error is a terminal that can move its cursor.
  static std::shared_ptr<live_view> if_watched(const environment& host,
                                               line_codec codec);

  live_view(screen abilities, line_codec codec);
  ~live_view() override;

  bool wants(const event& happened) const override;
  bool is_quick() const override { return true; }
  void read(const event& happened) override;
  void flush() override;

  /// Shows that the run is stopping. Any thread but a scheduler's may call
  /// this, since it takes a lock.
  void show_stopping();

private:
  void keep_drawing();
  void stop_drawing();

  screen screen_;
  line_codec codec_;
  std::mutex mutex_;
  std::condition_variable ended_;
  run_tree tree_;
  bool is_stopping_ = false;
  bool has_ended_ = false;
  std::optional<moment> finished_; ///< Set until the last frame is drawn.
  std::thread drawer_;
};

} // namespace troupe::core::cli
