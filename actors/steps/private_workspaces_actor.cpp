#include "actors/steps/private_workspaces_actor.hpp"

#include <fmt/format.h>

#include "actors/sandbox/sandbox_actor.hpp"
#include "providers/workspace/branch_folders.hpp"

namespace troupe::core {
namespace {

constexpr std::string_view merged_checkpoint = "merged";

} // namespace

/// The host folder that holds the copy of the shared workspace and the
/// branches' changes. The step and its branches' sandboxes share it, and the
/// last of them deletes it unless a resume or the user will need it.
struct private_workspaces_actor::fork_folder {
  ~fork_folder() {
    if (!stays)
      executor->offload(
          [path = path](const std::stop_token&) { discard_fork(path); }, [] {});
  }

  std::shared_ptr<core::executor> executor;
  std::filesystem::path path;
  std::atomic<bool> stays = false;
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
  at_the_end([this] {
    for (const auto& each : std::exchange(branches_, {}))
      compat::post(each.second.sandbox.actor, close_sandbox{});
    awaiting_the_copy_.clear();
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
  spec.origin = {base_of(folder_->path),
                 [this, post_back = continuation_poster()](const auto& then) {
                   post_back([this, then] { when_copied(then); });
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
  const private_sandbox own{access()->placement_index, actor, in_use};
  branches_[slot] = {std::move(name), own};
  start_child(slot, child, std::move(given), segment, own);
}

void private_workspaces_actor::when_copied(
    std::function<void(result<void>)> then) {
  if (copied_)
    return then(*copied_);
  awaiting_the_copy_.push_back(std::move(then));
  if (awaiting_the_copy_.size() > 1)
    return;
  call_sandbox_then(
      fork_workspace{folder_->path}, {}, [this](const sandbox_reply& reply) {
        copied_ = reply.map([](const auto&) {});
        for (const auto& waiting : std::exchange(awaiting_the_copy_, {}))
          waiting(*copied_);
      });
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
