// The public calls that start, fork and stop a sandbox.

#include "providers/workspace/branch_folders.hpp"
#include "runtime/api/sandbox_operations.hpp"

namespace troupe {

/// The snapshot that some forks share.
struct snapshot_of_forks : core::snapshot {
  /// This is for a snapshot that got no forks. Its sandbox may go on writing it
  /// until it lets go, even after the call has failed.
  ~snapshot_of_forks() {
    if (executor)
      executor->offload(
          [remove = std::move(remove_image), path = folder,
           earlier = earlier](const std::stop_token&) {
            std::ignore = discard(remove, path, earlier.get());
          },
          [executor = executor] {});
  }

  /// Fails if the snapshot has gone.
  bool join() {
    for (auto before = users.load(); before > 0;)
      if (users.compare_exchange_weak(before, before + 1))
        return true;
    return false;
  }

  /// Each user calls this once it has gone. It blocks.
  core::result<void> leave() {
    if (--users > 0)
      return {};
    return discard(std::exchange(remove_image, nullptr), folder, earlier.get());
  }

  static core::result<void>
  discard(const std::function<core::result<void>()>& remove_image,
          const std::filesystem::path& folder, snapshot_of_forks* earlier) {
    const auto removed = remove_image ? remove_image() : core::result<void>{};
    core::discard_fork(folder);
    const auto left = earlier != nullptr ? earlier->leave() : removed;
    return removed ? left : removed;
  }

  std::shared_ptr<core::executor> executor; ///< Null once there are forks.
  /// The snapshot whose image this one's is made from, and must outlast it.
  std::shared_ptr<snapshot_of_forks> earlier;
  std::atomic<std::size_t> users = 0; ///< Forks, and later snapshots.
};

namespace {

constexpr std::size_t most_forks_at_once = 100'000;

/// Any call makes a sandbox start, and this one costs the least.
void await_start(core::call_chain& chain, core::sandbox_port::callback then) {
  chain.call(core::list_files{".", 1}, std::move(then));
}

/// Blocks.
core::result<std::vector<sandbox>>
spawn_forks(const operation& on, const std::shared_ptr<snapshot_of_forks>& from,
            std::size_t count) {
  using core::private_access;
  const auto parent = on.owner.lock();
  const auto engine = on.instance->runtime->engine();
  if (!parent || !engine)
    return core::fail("the sandbox has been stopped",
                      core::fault::sandbox_lost);
  if (on.chain->is_cancelled)
    return core::fail("cancelled", core::fault::cancelled);
  const auto& lineage = on.instance->lineage;
  const auto mark =
      from->folder.native().substr(lineage->spec.folder.native().size());
  from->executor.reset();
  from->users = count;
  std::vector<sandbox> made;
  while (made.size() < count) {
    auto spec = lineage->of_forks;
    const auto number = std::to_string(made.size());
    spec.name = fmt::format("{}{}-{}", spec.name, mark, number);
    spec.folder = from->folder / number;
    spec.origin = {
        [from](const auto& then) { then(core::starting_point{from}); }};
    auto fork = sandbox_instance::spawn(
        parent->runtime, *engine, lineage, std::move(spec),
        lineage->provider_of_forks, [from] { return from->leave(); });
    fork->origin = from;
    made.push_back(private_access::make<sandbox>(
        std::make_shared<private_access::sandbox_parts>(*parent,
                                                        std::move(fork))));
  }
  return made;
}

/// Starts them all at once. The first failure is the call's, and drops them.
void start_forks(const operation& on, const std::vector<sandbox>& forks) {
  const auto all = std::make_shared<std::vector<sandbox>>(forks);
  const auto left = std::make_shared<std::atomic<std::ptrdiff_t>>(forks.size());
  std::vector<core::chain_ptr> chains;
  for (const auto& each : forks) {
    chains.push_back(std::make_shared<core::call_chain>(
        core::private_access::parts(each)->current().value()));
    await_start(
        *chains.back(), [on, all, left](const core::sandbox_reply& started) {
          if (started ? left->fetch_sub(1) != 1 : left->exchange(0) <= 0)
            return;
          auto made = std::move(*all);
          started ? on.succeed(std::move(made)) : on.fail(started.error());
        });
  }
  on.chain->also_cancel(std::move(chains));
}

} // namespace

void perform(const operation& on, calls::start) {
  const auto owner = on.owner.lock();
  if (!on.instance->loans->has_ended || on.instance->origin)
    return await_start(*on.chain, on.finisher());
  on_the_pool(
      on,
      [owner]() -> core::result<void> {
        owner->renew();
        return {};
      },
      [on, owner](const core::result<void>& renewed) {
        if (!renewed)
          return on.fail(renewed.error());
        const auto chain =
            std::make_shared<core::call_chain>(owner->current().value());
        await_start(*chain, on.finisher());
        on.chain->also_cancel({chain});
      });
}

void perform(const operation& on, calls::stop) {
  on.instance->close(on.finisher());
}

void perform(const operation& on, calls::fork call) {
  if (call.count == 0 || call.count > most_forks_at_once)
    return on.finish(
        core::fail_as(EINVAL, fmt::format("the count of forks is from 1 to {}",
                                          most_forks_at_once)));
  const auto taken = std::make_shared<snapshot_of_forks>();
  taken->folder =
      fmt::format("{}{}{:016x}", on.instance->lineage->spec.folder.native(),
                  core::fork_mark, core::unique_number());
  if (const auto engine = on.instance->runtime->engine())
    taken->executor = engine->share_executor();
  if (const auto& earlier = on.instance->origin;
      taken->executor && earlier && !earlier->image.empty() && earlier->join())
    taken->earlier = earlier;
  on.chain->call(
      core::fork_workspace{taken},
      [on, taken, count = call.count](const core::sandbox_reply& reply) {
        if (!reply)
          return on.fail(reply.error());
        on_the_pool(
            on,
            [on, taken, count] {
              return spawn_forks(on, taken, count).map([&](const auto& forks) {
                start_forks(on, forks);
              });
            },
            [on](const core::result<void>& spawned) {
              if (!spawned)
                on.fail(spawned.error());
            });
      });
}

} // namespace troupe
