#include "actors/steps/branch_snapshots.hpp"

#include "messages/values/random_uuid.hpp"
#include "providers/workspace/branch_folders.hpp"

namespace troupe::core {

/// It is deleted at the end, unless a resume or the user will need it.
struct branch_snapshots::fork_folder {
  ~fork_folder() {
    if (!stays)
      executor->offload(
          [path = path](const std::stop_token&) { discard_fork(path); }, [] {});
  }

  std::shared_ptr<core::executor> executor;
  std::filesystem::path path;
  std::atomic<bool> stays = false;
};

struct branch_snapshots::held_snapshot : snapshot {
  ~held_snapshot() {
    const bool is_spent = folder != fork->path && unfinished_items == 0;
    if (!remove_image && !is_spent)
      return;
    const auto removed = std::make_shared<result<void>>();
    fork->executor->offload(
        [removed, remove = std::move(remove_image), is_spent,
         path = folder](const std::stop_token&) {
          if (remove)
            *removed = remove();
          if (is_spent)
            discard_fork(path);
        },
        [removed, fork = fork, hold = std::move(hold),
         supervisor = supervisor] {
          if (!*removed)
            compat::post(supervisor, warn_user{"", removed->error().message});
        });
  }

  std::shared_ptr<fork_folder> fork;
  std::shared_ptr<void> hold; ///< Of the step's answer.
  supervisor_handle supervisor;
  /// The items that started from it, and that a resume might go on with.
  std::atomic<std::size_t> unfinished_items = 0;
};

branch_snapshots::branch_snapshots(step_actor& step,
                                   std::filesystem::path folder,
                                   bool outlasts_step,
                                   preparation_counts expected)
    : step_(step), outlasts_step_(outlasts_step),
      post_(outlasts_step ? step.lasting_poster() : step.continuation_poster()),
      folder_(std::make_shared<fork_folder>()) {
  folder_->executor = step.plan().executor;
  folder_->path = std::move(folder);
  folder_->stays = step.plan().options.journaled;
  for (const auto& [digest, count] : expected)
    preparations_[digest].items_left = count;
}

branch_snapshots::~branch_snapshots() {
  if (cancel_closing)
    cancel_closing();
}

const std::filesystem::path& branch_snapshots::folder() const {
  return folder_->path;
}

void branch_snapshots::keep_folder() {
  folder_->stays = true;
}

void branch_snapshots::drop_all() {
  shared_.reset();
  preparations_.clear();
}

std::function<void(branch_snapshots::callback)> branch_snapshots::on_actor(
    std::function<void(branch_snapshots&, callback)> find) {
  return [post = post_, weak = weak_from_this(),
          find = std::move(find)](callback then) {
    post([weak, find, then = std::move(then)] {
      if (const auto self = weak.lock())
        find(*self, then);
    });
  };
}

std::function<void(branch_snapshots::callback)>
branch_snapshots::finder_of_shared() {
  return on_actor(&branch_snapshots::find_shared);
}

std::function<void(branch_snapshots::callback)>
branch_snapshots::finder_of_item(std::size_t slot, content_digest digest) {
  return on_actor([slot, digest](branch_snapshots& self, callback then) {
    self.find_for_item(slot, digest, std::move(then));
  });
}

std::shared_ptr<branch_snapshots::held_snapshot>
branch_snapshots::new_snapshot(std::filesystem::path folder) {
  auto made = std::make_shared<held_snapshot>();
  made->folder = std::move(folder);
  made->fork = folder_;
  made->hold = step_.hold_answer();
  made->supervisor = step_.plan().supervisor;
  return made;
}

void branch_snapshots::find_shared(callback then) {
  if (shared_outcome_)
    return then(
        shared_outcome_->map([this] { return starting_point{shared_}; }));
  awaiting_shared_.push_back(std::move(then));
  if (shared_)
    return;
  shared_ = new_snapshot(folder());
  const auto on_reply = [self =
                             shared_from_this()](const sandbox_reply& reply) {
    self->on_shared_taken(reply);
  };
  if (outlasts_step_)
    step_.call_sandbox_regardless(fork_workspace{shared_}, on_reply);
  else
    step_.call_sandbox_then(fork_workspace{shared_}, {}, on_reply);
}

/// Without the snapshot no branch can work, so the failure is the step's.
void branch_snapshots::on_shared_taken(const sandbox_reply& reply) {
  shared_outcome_ = reply.map([](const auto&) {});
  if (!reply)
    step_.fail_step(reply.error());
  for (auto& waiting : std::exchange(awaiting_shared_, {}))
    find_shared(std::move(waiting));
}

void branch_snapshots::give(std::size_t slot,
                            const std::shared_ptr<held_snapshot>& held,
                            starting_point start, const callback& then) {
  ++held->unfinished_items;
  // An item that begins again has given up its earlier files.
  if (const auto earlier = std::exchange(of_items_[slot], held))
    --earlier->unfinished_items;
  start.snapshot = held;
  then(std::move(start));
}

void branch_snapshots::give_own(std::size_t slot, const callback& then) {
  give(slot, new_snapshot(folder() / ("prepared-" + random_uuid())),
       {.taking = std::make_shared<bool>()}, then);
}

void branch_snapshots::find_for_item(std::size_t slot,
                                     const content_digest& digest,
                                     callback then) {
  auto& alike = preparations_[digest];
  if (alike.is_being_taken)
    return void(alike.waiting.emplace_back(slot, std::move(then)));
  if (alike.shared)
    return give(slot, alike.shared, {}, then);
  if (alike.items_left <= 1 || alike.cannot_be_shared)
    return give_own(slot, then);
  alike.shared = new_snapshot(folder() / ("prepared-" + random_uuid()));
  alike.is_being_taken = true;
  const auto on_dropped =
      on_actor([digest](branch_snapshots& self, const callback&) {
        self.on_taken(digest);
      });
  give(slot, alike.shared,
       {.taking = {this, [on_dropped](void*) { on_dropped({}); }},
        .is_shared = true},
       then);
}

/// If the first item failed, those that waited try for themselves, all at once.
void branch_snapshots::on_taken(const content_digest& digest) {
  const auto found = preparations_.find(digest);
  if (found == preparations_.end() || !found->second.shared)
    return;
  auto& alike = found->second;
  alike.is_being_taken = false;
  if (!alike.shared->is_prepared)
    alike.cannot_be_shared = std::exchange(alike.shared, nullptr)->is_taken;
  for (const auto& [slot, then] : std::exchange(alike.waiting, {}))
    alike.shared ? give(slot, alike.shared, {}, then) : give_own(slot, then);
}

void branch_snapshots::end_item(std::size_t slot, const content_digest& digest,
                                const std::filesystem::path& item,
                                bool may_be_resumed) {
  if (const auto alike = preparations_.find(digest);
      alike != preparations_.end()) {
    std::erase_if(alike->second.waiting,
                  [slot](const auto& each) { return each.first == slot; });
    if (alike->second.items_left-- <= 1 && alike->second.waiting.empty())
      preparations_.erase(alike);
  }
  if (may_be_resumed)
    return void(of_items_.erase(slot));
  // Until the journal has the item's end, a resume would need its files.
  step_.await(
      [this](auto stored) {
        step_.plan().options.events->when_stored(stored);
        return [] {};
      },
      [weak = weak_from_this(), slot, item] {
        if (const auto self = weak.lock())
          self->discard_item(slot, item);
      });
}

void branch_snapshots::discard_item(std::size_t slot,
                                    const std::filesystem::path& item) {
  if (const auto used = of_items_.extract(slot))
    --used.mapped()->unfinished_items;
  folder_->executor->offload(
      [item](const std::stop_token&) { discard_fork(item); }, [] {});
}

} // namespace troupe::core
