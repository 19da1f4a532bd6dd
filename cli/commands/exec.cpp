// `troupe exec`: runs a command in a live run's sandbox, or else on a copy of
// the workspace that the run kept.

#include "cli/attached_command.hpp"
#include "cli/reopened_sandbox.hpp"
#include "cli/summary.hpp"
#include "providers/sandboxes/remote/exec_pipes.hpp"
#include "providers/state/runs.hpp"

namespace troupe::core::cli {

int exec(arguments& given, const environment& host) {
  const auto state = config::state_directory(host);
  const auto run = find_run(state, given.run);
  if (!run)
    return refuse(given, {{.what = run.error().message}});
  block_forwarded_signals();
  const auto live =
      connect_to_run(run_folder(state, *run), given.item.value_or(""));
  if (!live)
    return refuse(given, {{.what = live.error().message}});
  const auto use = [&](const std::shared_ptr<sandbox_port>& port) {
    return run_attached(port, given.words, host);
  };
  if (*live)
    return use(*live);
  if (given.item)
    return refuse(given,
                  {{.what = "the run has ended, and its branches with it",
                    .hint = "'troupe diff --item' has what one changed"}});
  return with_reopened_sandbox(*run, given, host, use);
}

} // namespace troupe::core::cli
