#include "cli/serve_sandbox.hpp"

#include "actors/remote/serve_actor.hpp"
#include "cli/foreground_run.hpp"
#include "cli/sandbox_only_flow.hpp"
#include "cli/terminal.hpp"
#include "flows/placement_map.hpp"

namespace troupe::core::cli {

tl::expected<placement_request, diagnostics>
placement_to_serve(arguments& given) {
  const auto refusal = [](const char* what, const char* hint) {
    return tl::unexpected{diagnostics{{.what = what, .hint = hint}}};
  };
  if (auto problems = prepare_to_load(given); has_errors(problems))
    return tl::unexpected{std::move(problems)};
  if (!names_a_place(given))
    return refusal("nothing says where tools run",
                   "pass --run-on NAME, or a workflow");
  auto loaded = load_for_its_sandbox(given);
  if (!loaded.flow)
    return tl::unexpected{std::move(loaded.problems)};
  print_problems(loaded.problems);
  const auto& run_on = loaded.flow->run_on;
  if (run_on.is_left_to_service)
    return refusal("a hosted loop has no sandbox to offer",
                   "name a sandbox provider");
  if (placement{run_on, given.loading.catalogue}.needs_approval() && !given.yes)
    return refusal(
        "this sandbox's calls need approval, and a server has nobody to ask",
        "pass --yes to allow them all");
  return run_on;
}

int serve_sandbox(const char* name, placement_request run_on,
                  const std::shared_ptr<sandbox_clients>& to,
                  const arguments& given, const environment& host) {
  auto keys = given.loading.files->secrets_named(host);
  keys.merge(secrets_in(host));
  const auto ended = run_in_foreground(
      {.flow = std::make_shared<const flow>(
           flow{.name = name,
                .run_on = std::move(run_on),
                .body = share(step{.kind = serve_step(to)})}),
       .options = {.launch_directory = given.loading.launch_directory,
                   .state_directory = config::state_directory(host)},
       .journal = new_journal{{run_origin::kind::server}},
       .codec = std::make_shared<const line_codec>(keys)},
      given, host);
  if (!ended)
    return refuse(given, ended.error());
  return sum_up(given, *ended);
}

} // namespace troupe::core::cli
