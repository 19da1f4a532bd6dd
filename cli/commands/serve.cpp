// `troupe mcp` and `troupe serve`, each a run whose one step offers its sandbox
// to other programs, and `troupe certs`.

#include <fmt/format.h>

#include "actors/remote/serve_actor.hpp"
#include "cli/foreground_run.hpp"
#include "cli/sandbox_only_flow.hpp"
#include "cli/terminal.hpp"
#include "flows/placement_map.hpp"
#include "providers/mcp/stdio_server.hpp"
#include "providers/sandboxes/remote/remote_clients.hpp"

namespace troupe::core::cli {
namespace {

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

int offer(const char* name, placement_request run_on,
          const std::shared_ptr<sandbox_clients>& to, const arguments& given,
          const environment& host) {
  const auto ended = run_in_foreground(
      {.flow = std::make_shared<const flow>(
           flow{.name = name,
                .run_on = std::move(run_on),
                .body = share(step{.kind = serve_step(to)})}),
       .options = {.launch_directory = given.loading.launch_directory,
                   .state_directory = config::state_directory(host)},
       .journal = new_journal{{run_origin::kind::server}},
       .codec = std::make_shared<const line_codec>(secrets_in(host))},
      given, host);
  if (!ended)
    return refuse(given, ended.error());
  return sum_up(given, *ended);
}

} // namespace

int mcp(arguments& given, const environment& host) {
  auto run_on = placement_to_serve(given);
  if (!run_on)
    return refuse(given, run_on.error());
  return offer("mcp", std::move(*run_on), mcp_client_on_stdio(TROUPE_VERSION),
               given, host);
}

int serve(arguments& given, const environment& host) {
  const auto written = given.listen.value_or("127.0.0.1:7878");
  const auto address = parse_address(written);
  if (!address)
    return refuse(
        given,
        {{.what = fmt::format("--listen takes HOST:PORT, not '{}'", written)}});
  auto run_on = placement_to_serve(given);
  if (!run_on)
    return refuse(given, run_on.error());
  if (run_on->settings.tools)
    return refuse(given, {{.what = "a server cannot honour 'tools'",
                           .hint = "its clients send commands, not tool calls: "
                                   "set it in their workflows"}});
  auto proxy = start_listening(*address, given.certificates.value_or(""), host);
  if (!proxy)
    return refuse(given,
                  {{.what = fmt::format("cannot listen on {}: {}", written,
                                        proxy.error().message)}});
  const auto bound = fmt::format(
      "{}:{}\n", written.substr(0, written.rfind(':')), proxy->port);
  return offer("serve", std::move(*run_on),
               clients_of(std::move(*proxy), [bound] { print_result(bound); }),
               given, host);
}

int certs(arguments& given, const environment& host) {
  const auto folder = given.certificates.value_or("");
  if (const auto made = make_certificates(folder, host); !made)
    return refuse(given, {{.what = made.error().message}});
  print_note(fmt::format("Wrote {}: a server needs ca.pem and server.*, and a "
                         "client ca.pem and client.*\n",
                         folder));
  return exit_succeeded;
}

} // namespace troupe::core::cli
