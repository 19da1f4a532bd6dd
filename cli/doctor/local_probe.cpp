// Probes the providers whose commands are processes of this machine.

#include <fmt/format.h>

#include "cli/doctor/probe_folder.hpp"
#include "cli/doctor/probes.hpp"
#include "cli/doctor/trial_sandbox.hpp"
#include "messages/text/command_text.hpp"
#include "messages/text/text.hpp"
#include "messages/values/workspace_prefix.hpp"
#include "providers/sandboxes/launch_plan.hpp"

namespace troupe::core::cli {
namespace {

std::string how_to_mount(const environment& host) {
  return tries_namespaces(host) ? "allow user namespaces"
                                : "unset TROUPE_NAMESPACES";
}

} // namespace

finding probe_local(const provider_traits& traits, const probe_context& with) {
  const auto temporary = temporary_folder(with.host);
  const probe_folder trial{temporary};
  if (trial.path.empty())
    return {health::untried,
            fmt::format("cannot write in {}: set TMPDIR to a folder that you "
                        "can write to",
                        temporary.string()),
            trial.problem};
  sandbox_spec spec{.name = trial.path.filename().string() + "-" + traits.name,
                    .folder = trial.path,
                    .provider = traits.name,
                    .disposable = true};
  if (traits.has(ability::works_in_place))
    spec.settings.project = trial.path;
  const auto reply = run_once(
      *with.services.provider(traits.name), std::move(spec),
      {.script = "pwd -P",
       .time_limit_ms = std::chrono::milliseconds{time_to_probe}.count(),
       .keep_out = shown_bytes,
       .keep_err = shown_bytes},
      with.stop);
  if (!reply && reply.error().kind == fault::cancelled)
    return no_answer_from("its sandbox",
                          "try again when this machine is less busy");
  if (!reply) {
    const auto& why = reply.error().message;
    return {health::no, why.find("--run-on") == why.npos
                            ? why + "; use --run-on docker"
                            : why};
  }
  const auto& outcome = std::get<command_outcome>(*reply);
  if (!succeeded(outcome))
    return {health::no,
            fmt::format("a command failed with {}: check /bin/sh, or use "
                        "--run-on docker",
                        describe_ending(outcome)),
            outcome.err.head};
  if (traits.has(ability::works_in_place) ||
      trim(outcome.out.head) == workspace_prefix)
    return {health::ok, "ran a command"};
  return {health::ok,
          "ran a command, but /workspace is mapped, not mounted, so script "
          "files cannot name it: " +
              how_to_mount(with.host)};
}

} // namespace troupe::core::cli
