#include "actors/steps/private_workspaces_actor.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "actors/sandbox/sandbox_actor.hpp"
#include "flows/sandbox_template.hpp"
#include "providers/state/runs.hpp"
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

/// Makes a step's path into a short name that is safe for a file.
std::string as_file_name(const std::string& path) {
  constexpr std::size_t longest = 120;
  std::string name;
  for (const unsigned char next : path)
    if (next < 0x80 && (std::isalnum(next) != 0 || next == '_'))
      name += static_cast<char>(next);
    else if (!name.empty() && name.back() != '-')
      name += '-';
  if (name.size() > longest)
    name =
        fmt::format("{}{:016x}", name.substr(0, longest), stable_digest(path));
  return name.ends_with('-') ? name : name + '-';
}

} // namespace

void private_workspaces_actor::plan_sandboxes(std::size_t count,
                                              context_source context_of,
                                              std::function<void()> then) {
  if (!has_items())
    return then();
  offload([this, count, context_of = std::move(context_of),
           then = std::move(then), asked = fan_out_of(definition())->sandbox](
              const std::stop_token& stop) -> std::function<void()> {
    branch_snapshots::preparation_counts counts;
    for (std::size_t index = 0; index < count && !stop.stop_requested();
         ++index)
      ++counts[preparation_digest(asked->settings, context_of(index))];
    std::erase_if(counts, [](const auto& each) { return each.second == 1; });
    return [this, counts = std::move(counts), then]() mutable {
      expected_ = std::move(counts);
      then();
    };
  });
}

void private_workspaces_actor::begin_forking() {
  // The mark is a digest, so that a resumed run arrives at the same names.
  mark_ = fmt::format("{}{:016x}", fork_mark,
                      stable_digest(plan().options.id + path()));
  time_for_finally_ = time_for_inner_finally(definition());
  // A `finally` may be the first to need a snapshot, when this step is ending.
  snapshots_ = std::make_shared<branch_snapshots>(
      *this, plan().placements[placement_index()].spec.folder.native() + mark_,
      time_for_finally_.count() > 0, std::move(expected_));
  at_the_end([this] { end_forking(); });
}

void private_workspaces_actor::end_forking() {
  std::vector<sandbox_handle> live;
  for (const auto& each : std::exchange(branches_, {}))
    live.push_back(each.second.sandbox.actor);
  const auto close_all = [live] {
    for (const auto& each : live)
      compat::post(each, close_sandbox{});
  };
  // A `finally` needs its branch's sandbox, which then closes when the branch
  // has ended, or else when its time is up.
  if (live.empty() || time_for_finally_.count() == 0)
    close_all();
  else
    snapshots_->cancel_closing = plan().executor->after(
        time_for_finally_ + time_to_reach_finally, close_all);
  snapshots_.reset();
}

result<std::shared_ptr<const sandbox_settings>>
private_workspaces_actor::settings_of(const step_context& given) {
  const auto& planned = plan().placements[placement_index()];
  if (has_items() && !planned.texts_with_holes.empty())
    return filled_in(fan_out_of(definition())->sandbox->settings,
                     planned.spec.settings,
                     {given, plan().placements.front().texts_with_holes,
                      plan().opening, planned.host_variables,
                      plan().options.launch_directory, warnings()})
        .map([](sandbox_settings filled) {
          return std::make_shared<const sandbox_settings>(std::move(filled));
        });
  if (common_settings_)
    return common_settings_;
  auto settings = has_items() ? planned.spec.settings : settings_of_sandbox();
  if (!has_items())
    settings =
        for_a_branch(std::move(settings),
                     plan().map.placements[placement_index()].is_in_place());
  return common_settings_ =
             std::make_shared<const sandbox_settings>(std::move(settings));
}

/// Names a branch's patch and its folder of artifacts.
std::string
private_workspaces_actor::public_name_of(const std::string& name) const {
  return plan().map.steps_with_patches > 1 ? as_file_name(path()) + name : name;
}

sandbox_spec private_workspaces_actor::spec_of(std::size_t slot,
                                               live_branch& branch) {
  const auto& options = plan().options;
  const auto& forked = plan().placements[placement_index()].spec;
  const auto& name = branch.name;
  sandbox_spec spec{
      .folder = snapshots_->folder() / name,
      .artifacts = has_items() ? forked.artifacts / public_name_of(name)
                               : forked.artifacts,
      .settings = *branch.sandbox.settings,
      .run = forked.run,
      .provider =
          plan().map.placements[placement_index()].provider_of_branches(),
      .leases = forked.leases,
      .resumable = true,
      .may_fork = forked.may_fork,
      .origin = branch_origin{has_items() ? snapshots_->finder_of_item(
                                                slot, branch.preparation)
                                          : snapshots_->finder_of_shared(),
                              has_items()},
      .codec = forked.codec};
  if (fan_out_of(definition())->merge != steps::merge_mode::all &&
      options.keeps_workspaces && !options.state_directory.empty())
    spec.origin->patch =
        patches_folder(run_folder(options.state_directory, options.id)) /
        (public_name_of(name) + ".patch");

  // A branch whose files were lost begins again, under a path that has no
  // checkpoints yet.
  const auto checkpoint = "begun-" + name;
  const auto before = checkpoints().lookup(checkpoint);
  auto times =
      before && before->is_number_unsigned() ? before->get<std::uint64_t>() : 1;
  const auto name_of = [&] {
    return fmt::format("{}{}-{}{}", forked.name, mark_, name,
                       times > 1 ? fmt::format("-again-{}", times) : "");
  };
  if (plan().lost_branches.contains(name_of())) {
    checkpoints().record(checkpoint, share(++times));
    warnings()(fmt::format(
        "the files of branch {} were lost with its sandbox, so it begins again",
        name));
  }
  spec.name = name_of();
  if (times > 1)
    branch.segment += fmt::format("/again-{}", times);
  if (options.resumed && options.resumed->sandboxes.contains(spec.name))
    spec.earlier = options.resumed->sandboxes.at(spec.name);
  return spec;
}

result<void> private_workspaces_actor::start_private_branch(
    std::size_t slot, const step& child, step_context given,
    std::string segment) {
  if (!snapshots_)
    begin_forking();
  auto settings = settings_of(given);
  if (!settings)
    return fail(fmt::format("step {}/{} failed: {}", path(), segment,
                            settings.error().message));
  auto& branch = branches_[slot] = {
      segment,
      segment,
      {.placement_index = placement_index(), .settings = std::move(*settings)}};
  std::erase_if(branch.name,
                [](char next) { return next == '[' || next == ']'; });
  if (has_items()) {
    auto seen = given;
    seen.builtins = nullptr;
    branch.preparation =
        preparation_digest(fan_out_of(definition())->sandbox->settings, seen);
  }
  auto spec = spec_of(slot, branch);
  if (spec.earlier != earlier_sandbox::none)
    with_a_workspace_[slot] = branch.name;
  // The callback holds `in_use`, so that the sandbox actor lasts until its
  // release. It holds `hold`, so that even a failing step answers only after
  // that release.
  const auto in_use = std::make_shared<std::shared_ptr<void>>();
  const auto actor = spawn_sandbox(
      system(),
      {.provider = plan().placements[placement_index()].provider_of_branches,
       .spec = std::move(spec),
       .events = plan().options.events,
       .owner = plan().supervisor,
       .on_released =
           [this, slot, post_back = continuation_poster(), hold = hold_answer(),
            snapshots = snapshots_, in_use](const sandbox_released& report) {
             post_back([this, slot, report] { on_closed(slot, report); });
           },
       .executor = plan().executor});
  compat::post(
      plan().supervisor,
      branch_sandbox_spawned{actor, as_file_name(path()) + branch.name});
  *in_use = exit_when_unused(actor);
  branch.sandbox.actor = actor;
  // The sandbox closes once neither this step nor the branch holds it.
  branch.sandbox.in_use = {nullptr, [actor, in_use](void*) {
                             compat::post(actor, close_sandbox{});
                           }};
  start_child(slot, child, std::move(given), branch.segment, branch.sandbox);
  return {};
}

std::string private_workspaces_actor::path_of_branch(std::size_t slot) const {
  return fmt::format("{}/{}", path(), branches_.at(slot).segment);
}

void private_workspaces_actor::close_branch(
    std::size_t slot, bool has_ended_well,
    std::function<void(result<void>)> then) {
  const auto branch = branches_.find(slot);
  if (branch == branches_.end())
    return then({});
  branch->second.has_ended_well = has_ended_well;
  branch->second.when_closed = std::move(then);
  compat::post(branch->second.sandbox.actor, close_sandbox{});
}

void private_workspaces_actor::on_closed(std::size_t slot,
                                         const sandbox_released& report) {
  const auto where = path_of_branch(slot);
  const auto closed = std::move(branches_.extract(slot).mapped());
  if (!closed.when_closed)
    return fail_step({fault::fatal, fmt::format("in branch {}: {}", closed.name,
                                                report.failure.value_or(
                                                    "its sandbox has ended"))});
  if (report.kept_files)
    with_a_workspace_[slot] = closed.name;
  if (report.is_discarded)
    leave_out_of_merge(slot);
  if (has_items())
    snapshots_->end_item(slot, closed.preparation,
                         snapshots_->folder() / closed.name,
                         !closed.has_ended_well || report.failure);
  if (report.failure)
    return closed.when_closed(
        fail(fmt::format("step {} failed: {}", where, *report.failure),
             fault::transient));
  closed.when_closed({});
}

void private_workspaces_actor::merge_only(std::optional<std::size_t> slot) {
  std::erase_if(with_a_workspace_,
                [slot](const auto& each) { return each.first != slot; });
}

void private_workspaces_actor::merge_branches(std::function<void()> then) {
  if (!snapshots_)
    return then();
  snapshots_->drop_all();
  if (const auto before = checkpoints().lookup(merged_checkpoint);
      with_a_workspace_.empty() || (before && *before == true))
    return discard_folder(std::move(then));
  merge_workspaces call{snapshots_->folder()};
  for (const auto& each : with_a_workspace_)
    call.branches.push_back(each.second);
  call_sandbox_then(std::move(call), merged_checkpoint,
                    [this, then = std::move(then)](const sandbox_reply& reply) {
                      if (!reply) {
                        snapshots_->keep_folder();
                        return fail_step(reply.error());
                      }
                      for (const auto& warning :
                           std::get<listing>(*reply).names)
                        warnings()(warning);
                      checkpoints().record(merged_checkpoint, share(true));
                      has_merged_ = true;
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
        if (has_merged_ && branch_sandbox() == nullptr &&
            plan().placements[placement_index()].spec.calls_before) {
          call_sandbox_at_the_end(discard_merged{snapshots_->folder()});
          return then();
        }
        offload([path = snapshots_->folder(), then](const std::stop_token&) {
          discard_fork(path);
          return then;
        });
      });
}

} // namespace troupe::core
