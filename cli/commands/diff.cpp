// `troupe diff`: prints what a run changed in its workspace, as a patch.

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "providers/state/runs.hpp"
#include "providers/workspace/patch.hpp"

namespace troupe::core::cli {

int diff(arguments& given, const environment& host) {
  const auto state = config::state_directory(host);
  const auto patch = find_run(state, given.run).and_then([&](const auto& run) {
    return given.item ? patch_of_item(state, run, *given.item)
                      : patch_of_run(state, run);
  });
  if (!patch) {
    print_problems({{.what = patch.error().message}});
    return exit_bad_input;
  }
  if (patch->text.empty() && patch->left_out.empty())
    print_note(given.item
                   ? "troupe: that item changed nothing\n"
                   : "troupe: that run changed nothing, or worked in place\n");
  for (const auto& why : patch->left_out)
    print_problems({{.what = "left out of the patch: " + why}});
  return print_result(patch->text) && patch->left_out.empty() ? exit_succeeded
                                                              : exit_failed;
}

} // namespace troupe::core::cli
