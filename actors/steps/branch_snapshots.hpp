#pragma once

#include "actors/base/step_actor.hpp"

namespace troupe::core {

/// The snapshots from which one step's branches start, and the host folder that
/// holds them and the branches. The step and its branches' sandboxes share this
/// object. Only the step's actor may call it, but any thread may destroy it.
///
/// Whoever lets go of a snapshot last has it removed, and the step does not
/// answer before that.
class branch_snapshots : public std::enable_shared_from_this<branch_snapshots> {
public:
  using callback = std::function<void(result<starting_point>)>;
  using poster = std::function<void(std::function<void()>)>;
  using preparation_counts = std::map<content_digest, std::size_t>;

  /// With `outlasts_step`, a branch may still ask while the step is ending.
  /// `expected` says how many items have each preparation.
  branch_snapshots(step_actor& step, std::filesystem::path folder,
                   bool outlasts_step, preparation_counts expected);
  ~branch_snapshots();

  const std::filesystem::path& folder() const;
  /// Keeps the folder for the user, even if the run cannot be resumed.
  void keep_folder();

  /// Returns the `find_start` of a private branch, or of an item.
  std::function<void(callback)> finder_of_shared();
  std::function<void(callback)> finder_of_item(std::size_t slot,
                                               content_digest digest);

  /// Notes that an item's sandbox has gone. Unless `may_be_resumed`, its folder
  /// is deleted, and its base too once no other item needs that.
  void end_item(std::size_t slot, const content_digest& digest,
                const std::filesystem::path& item, bool may_be_resumed);

  /// Lets the snapshots go, once no branch will start any more.
  void drop_all();

  /// Cancels the timer that closes the branches of a step that was stopped.
  cancellation cancel_closing;

private:
  struct fork_folder;
  struct held_snapshot;

  /// The items that have equal settings.
  struct preparation {
    std::size_t items_left = 0;
    std::shared_ptr<held_snapshot> shared; ///< Being taken, or prepared.
    bool is_being_taken = false;
    bool cannot_be_shared = false;
    std::vector<std::pair<std::size_t, callback>> waiting;
  };

  std::function<void(callback)>
  on_actor(std::function<void(branch_snapshots&, callback)> find);
  std::shared_ptr<held_snapshot> new_snapshot(std::filesystem::path folder);
  void find_shared(callback then);
  void on_shared_taken(const sandbox_reply& reply);
  void find_for_item(std::size_t slot, const content_digest& digest,
                     callback then);
  void give(std::size_t slot, const std::shared_ptr<held_snapshot>& held,
            starting_point start, const callback& then);
  void give_own(std::size_t slot, const callback& then);
  void on_taken(const content_digest& digest);
  void discard_item(std::size_t slot, const std::filesystem::path& item);

  step_actor& step_;
  bool outlasts_step_;
  poster post_;
  std::shared_ptr<fork_folder> folder_;
  std::shared_ptr<held_snapshot> shared_;
  std::optional<result<void>> shared_outcome_;
  std::vector<callback> awaiting_shared_;
  std::map<content_digest, preparation> preparations_;
  std::map<std::size_t, std::shared_ptr<held_snapshot>> of_items_;
};

} // namespace troupe::core
