#pragma once

#include "actors/base/step_actor.hpp"
#include "providers/journal/results_file.hpp"

namespace troupe::core {

/// Sends a fan-out's records to its `results` file, a batch at a time and off
/// the scheduler's threads.
///
/// A resumed run writes the file anew as its items are restored, so each index
/// stands once whatever a kill left there. An item's time and usage cannot be
/// worked out again, so those of each batch are a checkpoint.
class results_writer {
public:
  /// `on_progress` is called whenever a batch has been written.
  results_writer(step_actor& step, std::function<void()> on_progress)
      : step_(step), on_progress_(std::move(on_progress)) {}

  /// Opens the file and calls `then`, or else fails the step. `then` is told
  /// whether a later step may read the fan-out's output.
  void open(const text_template& written,
            std::vector<std::filesystem::path> inputs,
            std::function<void(bool is_output_read)> then);

  const std::string& name() const { return name_; }

  /// `is_new_failure` marks an item that has failed since the last resume.
  void add(item_record record, bool is_new_failure);

  /// While this is true, no more items should start.
  bool is_behind() const { return is_writing_ && is_batch_full(); }

  /// Calls `then` once every record is in the file.
  void close(std::function<void()> then);

private:
  struct measure {
    bool failed = false;
    std::chrono::microseconds took{};
    model_usage usage;
  };

  /// What the journal says of the items that ended before a resume.
  struct earlier_measures {
    std::unordered_map<std::size_t, measure> by_index;
    std::size_t batches = 0;
  };

  static earlier_measures measures_in(const replay_state* resumed,
                                      const std::string& path);

  bool is_batch_full() const;
  void write_soon();
  void write_batch();
  void on_written(const result<void>& written);
  void fail_with(const error& why);

  step_actor& step_;
  std::function<void()> on_progress_;
  std::function<void()> on_closed_;
  std::string name_;
  /// Null if an earlier start of the run has written the whole file.
  std::shared_ptr<const results_file> file_;
  std::shared_ptr<const earlier_measures> earlier_;
  std::vector<item_record> batch_;
  std::size_t batch_bytes_ = 0;
  std::vector<std::uint32_t> newly_measured_; ///< Places in `batch_`.
  std::size_t batches_measured_ = 0;
  bool is_writing_ = false;
  bool has_timer_ = false;
};

} // namespace troupe::core
