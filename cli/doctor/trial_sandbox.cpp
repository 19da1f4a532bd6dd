#include "cli/doctor/trial_sandbox.hpp"

#include "cli/doctor/probe_folder.hpp"
#include "providers/io/host_files.hpp"
#include "providers/io/mpsc_queue.hpp"
#include "providers/sandboxes/launch_plan.hpp"
#include "providers/workspace/branch_folders.hpp"

namespace troupe::core::cli {
namespace {

/// `workspace_sync` keeps the first request id for its own calls.
constexpr request_id probe_request_id = 2;

/// The state folder need not exist yet, and is not made.
std::filesystem::path beside_the_state(const environment& host) {
  auto folder = config::state_directory(host);
  while (folder.has_relative_path() && ::access(folder.c_str(), F_OK) != 0)
    folder = folder.parent_path();
  return ::access(folder.c_str(), W_OK) == 0 ? folder : temporary_folder(host);
}

bool has_reflinks(const std::filesystem::path& base,
                  const std::filesystem::path& empty) {
  return make_private_folders(empty) &&
         !folder_tree{base}
              .list("")
              .and_then([&](const manifest& all) {
                return clone_entries(all, base, empty);
              })
              .value_or(true);
}

} // namespace

sandbox_reply run_once(sandbox_provider& provider, sandbox_spec spec,
                       const run_command& command,
                       const std::stop_token& stop) {
  const auto updates = std::make_shared<io::inbox<sandbox_update>>();
  const auto session =
      provider.provision(std::move(spec), [updates](auto next) {
        updates->push(std::move(next));
      });
  const std::stop_callback on_stop{
      stop, [&] { updates->push(sandbox_stop_requested{}); }};
  std::optional<sandbox_reply> reply;
  while (!reply) {
    const auto next = updates->take();
    if (std::holds_alternative<sandbox_ready>(next))
      session->submit(probe_request_id, command);
    else if (const auto* answers = std::get_if<calls_answered>(&next))
      reply = answers->replies.front().second;
    else if (const auto* failed = std::get_if<sandbox_failed>(&next))
      reply = fail(failed->why);
    else if (std::holds_alternative<sandbox_stop_requested>(next))
      reply = fail("cancelled", fault::cancelled);
  }
  session->release();
  while (!std::holds_alternative<sandbox_released>(updates->take())) {
  }
  return std::move(*reply);
}

std::optional<fork_way> try_fork(const std::string& provider,
                                 const sandbox_settings& settings,
                                 const services& outside,
                                 const environment& host,
                                 const std::stop_token& stop) {
  const probe_folder trial{beside_the_state(host)};
  if (trial.path.empty() || !replace_file(base_of(trial.path) / "file", "text"))
    return std::nullopt;
  const auto from = std::make_shared<snapshot>();
  from->folder = trial.path;
  sandbox_spec spec{.name = trial.path.filename().string() + "-" + provider,
                    .folder = trial.path / "1",
                    .settings = {.image = settings.image,
                                 .pull = false,
                                 .fork = settings.fork},
                    .provider = provider,
                    .resumable = true,
                    .origin = branch_origin{[from](const auto& then) {
                      then(starting_point{from});
                    }}};
  spec.settings.network = false;
  if (!run_once(*outside.provider(provider), std::move(spec),
                {.script = ":", .time_limit_ms = 5000}, stop))
    return std::nullopt;
  if (from->method != fork_method::copy)
    return fork_way{"overlay", "an overlay on the workspace"};
  return has_reflinks(base_of(trial.path), trial.path / "2")
             ? fork_way{"reflink", "a copy of the workspace, made of reflinks"}
             : fork_way{"copy", "a copy of the workspace"};
}

} // namespace troupe::core::cli
