#include "actors/steps/private_workspaces_actor.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "actors/sandbox/sandbox_actor.hpp"
#include "providers/workspace/branch_folders.hpp"

namespace troupe::core {
namespace {

constexpr std::string_view merged_checkpoint = "merged";

/// How long a stopped branch gets to reach its first `finally`.
constexpr std::chrono::seconds time_to_reach_finally{2};

/// Returns the longest that the `finally` steps inside a step may run, one
/// after another, once it is stopped.
std::chrono::seconds time_for_inner_finally(const step& outer) {
  std::chrono::seconds longest{0};
  for (const auto* child : children_of(outer)) {
    auto needed = time_for_inner_finally(*child);
    if (child->policy.finally)
      needed += time_for_finally;
    longest = std::max(longest, needed);
  }
  return longest;
}

} // namespace

/// The host folder that holds the copy of the shared workspace and the
/// branches' changes. The step and its branches' sandboxes share it, and the
/// last of them deletes it unless a resume or the user will need it.
struct private_workspaces_actor::fork_folder {
  ~fork_folder() {
    if (cancel_closing)
      cancel_closing();
    if (!stays)
      executor->offload(
          [path = path](const std::stop_token&) { discard_fork(path); }, [] {});
  }

  std::shared_ptr<core::executor> executor;
  std::filesystem::path path;
  std::atomic<bool> stays = false;
  cancellation cancel_closing;
};

void private_workspaces_actor::begin_forking() {
  // The mark is a digest, so that a resumed run arrives at the same names.
  mark_ = fmt::format("{}{:016x}", placement_plan::fork_mark,
                      stable_digest(plan().options.id + path()));
  folder_ = std::make_shared<fork_folder>();
  folder_->executor = plan().executor;
  folder_->path =
      plan().placements[access()->placement_index].spec.folder.native() + mark_;
  folder_->stays = plan().options.journaled;
  time_for_finally_ = time_for_inner_finally(definition());
  at_the_end([this] {
    std::vector<sandbox_handle> live;
    for (const auto& each : std::exchange(branches_, {}))
      live.push_back(each.second.sandbox.actor);
    const auto close_all = [live] {
      for (const auto& each : live)
        compat::post(each, close_sandbox{});
    };
    // A `finally` needs its branch's sandbox, which then closes when the branch
    // has ended, or else when its time is up.
    if (live.empty() || time_for_finally_.count() == 0) {
      close_all();
      awaiting_the_copy_.clear();
    } else {
      folder_->cancel_closing = folder_->executor->after(
          time_for_finally_ + time_to_reach_finally, close_all);
    }
    folder_.reset();
  });
}

sandbox_spec private_workspaces_actor::spec_of(const std::string& name) {
  const auto& placed = plan().map.placements[access()->placement_index];
  auto spec = plan().placements[access()->placement_index].spec;
  auto& settings = spec.settings;
  spec.name += fmt::format("{}-{}", mark_, name);
  spec.folder = folder_->path / name;
  spec.provider = placed.provider_of_branches();
  spec.resumable = true;
  spec.disposable = false;
  spec.earlier = earlier_sandbox::none;
  if (const auto& earlier = plan().options.resumed;
      earlier && earlier->sandboxes.contains(spec.name))
    spec.earlier = earlier->sandboxes.at(spec.name);
  // A `finally` may be the first to need the copy, when this step is ending.
  const auto post_back =
      time_for_finally_.count() > 0 ? lasting_poster() : continuation_poster();
  spec.origin = {base_of(folder_->path),
                 [this, post_back, weak = std::weak_ptr<fork_folder>{folder_}](
                     std::function<void(result<void>)> then) {
                   if (const auto folder = weak.lock())
                     post_back(
                         [this, folder, then] { when_copied(folder, then); });
                   else
                     then(fail("cancelled", fault::cancelled));
                 }};
  settings.collect.clear();
  // The setup commands have already run on that machine, and they expect a
  // folder that was not seeded.
  if (placed.is_in_place() || !settings.workdir.empty())
    settings.setup.clear();
  if (placed.is_in_place())
    settings.project.clear();
  settings.workdir.clear();
  return spec;
}

void private_workspaces_actor::start_private_branch(std::size_t slot,
                                                    const step& child,
                                                    step_context given,
                                                    std::string_view segment,
                                                    std::string name) {
  if (!folder_)
    begin_forking();
  auto spec = spec_of(name);
  if (spec.earlier != earlier_sandbox::none)
    with_a_workspace_[slot] = name;
  // The callback holds `in_use`, so that the sandbox actor lasts until its
  // release. It holds `hold`, so that even a failing step answers only after
  // that release.
  const auto in_use = std::make_shared<std::shared_ptr<void>>();
  const auto actor = spawn_sandbox(
      system(),
      {.provider =
           plan().placements[access()->placement_index].provider_of_branches,
       .spec = std::move(spec),
       .events = plan().options.events,
       .owner = plan().supervisor,
       .on_released =
           [this, slot, post_back = continuation_poster(), hold = hold_answer(),
            folder = folder_, in_use](const sandbox_released& report) {
             post_back([this, slot, report] { on_closed(slot, report); });
           },
       .executor = plan().executor});
  compat::post(plan().supervisor, branch_sandbox_spawned{actor->id()});
  *in_use = exit_when_unused(actor);
  // The sandbox closes once neither this step nor the branch holds it.
  const std::shared_ptr<void> closer{nullptr, [actor, in_use](void*) {
                                       compat::post(actor, close_sandbox{});
                                     }};
  const private_sandbox own{access()->placement_index, actor, closer};
  branches_[slot] = {std::move(name), own};
  start_child(slot, child, std::move(given), segment, own);
}

void private_workspaces_actor::when_copied(
    std::shared_ptr<fork_folder> folder,
    std::function<void(result<void>)> then) {
  if (copied_)
    return then(*copied_);
  awaiting_the_copy_.push_back(std::move(then));
  if (awaiting_the_copy_.size() > 1)
    return;
  // The callback holds the folder, so that it is not deleted during the copy.
  const auto on_copied = [this, folder](const sandbox_reply& reply) {
    copied_ = reply.map([](const auto&) {});
    for (const auto& waiting : std::exchange(awaiting_the_copy_, {}))
      waiting(*copied_);
  };
  if (time_for_finally_.count() > 0)
    call_sandbox_regardless(fork_workspace{folder->path}, on_copied);
  else
    call_sandbox_then(fork_workspace{folder->path}, {}, on_copied);
}

void private_workspaces_actor::close_branch(std::size_t slot,
                                            std::function<void()> then) {
  auto& branch = branches_.at(slot);
  branch.when_closed = std::move(then);
  compat::post(branch.sandbox.actor, close_sandbox{});
}

void private_workspaces_actor::on_closed(std::size_t slot,
                                         const sandbox_released& report) {
  const auto closed = std::move(branches_.extract(slot).mapped());
  if (report.failure || !closed.when_closed)
    return fail_step({fault::fatal, fmt::format("in branch {}: {}", closed.name,
                                                report.failure.value_or(
                                                    "its sandbox has ended"))});
  if (report.kept_files)
    with_a_workspace_[slot] = closed.name;
  closed.when_closed();
}

void private_workspaces_actor::merge_branches(std::function<void()> then) {
  if (with_a_workspace_.empty())
    return then();
  if (const auto before = checkpoints().lookup(merged_checkpoint);
      before && *before == true)
    return discard_folder(std::move(then));
  merge_workspaces call{folder_->path};
  for (const auto& each : with_a_workspace_)
    call.branches.push_back(each.second);
  call_sandbox_then(std::move(call), merged_checkpoint,
                    [this, then = std::move(then)](const sandbox_reply& reply) {
                      if (!reply) {
                        folder_->stays = true;
                        return fail_step(reply.error());
                      }
                      for (const auto& warning :
                           std::get<listing>(*reply).names)
                        warnings()(warning);
                      checkpoints().record(merged_checkpoint, share(true));
                      discard_folder(then);
                    });
}

/// The folder is deleted only once the journal has stored the merge, since
/// until then a resume needs the branches.
void private_workspaces_actor::discard_folder(std::function<void()> then) {
  await(
      [&](auto stored) {
        plan().options.events->when_stored(stored);
        return [] {};
      },
      [this, then = std::move(then)] {
        offload([path = folder_->path, then](const std::stop_token&) {
          discard_fork(path);
          return then;
        });
      });
}

} // namespace troupe::core
