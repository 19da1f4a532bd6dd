#include "cli/reopened_sandbox.hpp"

#include <future>

#include <fmt/format.h>

#include "actors/remote/serve_actor.hpp"
#include "cli/frozen_settings.hpp"
#include "cli/summary.hpp"
#include "cli/terminal.hpp"
#include "flows/placement_map.hpp"
#include "providers/io/event_loop.hpp"
#include "providers/state/runs.hpp"

namespace troupe::core::cli {
namespace {

/// The one client of a served sandbox, in the server's own process.
class own_client final : public sandbox_clients, public sandbox_port {
public:
  void admit(std::vector<tool_spec>, listener on_input) override {
    loop_.post([this, on_input] {
      notify_ = on_input;
      send({});
    });
  }

  void answer(request_id id,
              std::variant<sandbox_reply, tool_result> given) override {
    loop_.post([this, id, reply = std::get<sandbox_reply>(std::move(given))] {
      if (const auto asked = waiting_.extract(id))
        asked.mapped()(reply);
    });
  }

  void dismiss(std::string why) override {
    loop_.post([this, why = std::move(why)] {
      notify_ = nullptr;
      ending_ = ending_.value_or(why);
      send({});
    });
  }

  void submit(request_id id, sandbox_call call, callback then) override {
    loop_.post([this, id, call = std::move(call), then = std::move(then)] {
      waiting_.emplace(id, then);
      send({{id, call}});
    });
  }

  void cancel(request_id id) override {
    loop_.post([this, id] { send({{id, client_cancel{}}}); });
  }

private:
  void send(const std::vector<client_request>& more) {
    unsent_.insert(unsent_.end(), more.begin(), more.end());
    if (notify_)
      notify_(std::make_shared<client_input>(
          client_input{std::exchange(unsent_, {})}));
    if (ending_)
      for (const auto& each : std::exchange(waiting_, {}))
        each.second(fail(*ending_, fault::sandbox_lost));
  }

  listener notify_;
  std::vector<client_request> unsent_;
  std::map<request_id, callback> waiting_;
  std::optional<std::string> ending_;
  io::event_loop loop_; ///< Last, so that its thread ends first.
};

/// Loads the run's workflow, and leaves only its sandbox.
tl::expected<launch_request, diagnostics>
launch_of(const std::string& id, arguments& given, const environment& host) {
  const auto refusal = [](const error& why) {
    return tl::unexpected{diagnostics{{.what = why.message}}};
  };
  diagnostics wrong;
  const auto given_again = read_variables(given, wrong);
  if (has_errors(wrong))
    return tl::unexpected{wrong};
  run_options options{.state_directory = config::state_directory(host),
                      .keeps_workspaces = false};
  auto run = claimed_run::only_read(options.state_directory, id,
                                    line_codec{secrets_in(host)});
  if (!run)
    return refusal(run.error());
  const auto keys =
      recall_secrets(*run, given_again, host).and_then([&](secrets known) {
        return enter_run(*run, std::move(known), given_again, host);
      });
  if (!keys)
    return refusal(keys.error());
  const auto& settings = run->contents.settings;
  if (const auto thawed = thaw(settings, host, *keys, given, options); !thawed)
    return refusal(run->refusal(thawed.error().message));
  if (auto problems = prepare_to_load(given); has_errors(problems))
    return tl::unexpected{std::move(problems)};
  auto loaded = config::load_flow(given.files.front(), given.loading);
  if (!loaded.flow)
    return tl::unexpected{std::move(loaded.problems)};
  auto only_sandbox = *loaded.flow;
  auto& run_on = only_sandbox.run_on;
  if (run_on.provider.name.empty() || run_on.is_left_to_service)
    return refusal(run->refusal("it had no sandbox"));
  if (placement{run_on, given.loading.catalogue}.is_in_place())
    return refusal(run->refusal("it worked in place, and kept no workspace"));
  if (!run_on.settings.address.empty())
    return refusal(
        run->refusal("its workspace is a server's, and it kept no copy"));
  run_on.settings.collect.clear();
  run_on.settings.mode.reset();
  // The folder on the other machine is the user's own, and no copy.
  if (run_on.settings.keeps_its_workdir())
    run_on.settings.workdir.clear();
  only_sandbox.tools = {};
  restore_inputs(settings, options);
  options.copied_workspace = run->folder / "workspace";
  return launch_request{
      .flow = std::make_shared<const flow>(std::move(only_sandbox)),
      .options = std::move(options),
      .codec = std::make_shared<const line_codec>(*keys)};
}

} // namespace

int with_reopened_sandbox(
    const std::string& run, arguments& given, const environment& host,
    const std::function<int(const std::shared_ptr<sandbox_port>&)>& use) {
  auto launch = launch_of(run, given, host);
  if (!launch)
    return refuse(given, launch.error());
  const auto client = std::make_shared<own_client>();
  auto served = *launch->flow;
  served.body = share(step{.kind = serve_step(client)});
  launch->flow = std::make_shared<const flow>(std::move(served));
  auto opened = pending_run::open(std::move(*launch));
  if (!opened)
    return refuse(given, opened.error());
  std::error_code unknown;
  std::promise<run_result> answered;
  core::engine engine{builtin_services(host, given.added,
                                       std::filesystem::read_symlink(
                                           "/proc/self/exe", unknown)),
                      1};
  const run_hooks hooks{.answer = [&](run_result ended) {
    client->dismiss(ended.error);
    answered.set_value(std::move(ended));
  }};
  if (const auto started = std::move(*opened).start(engine, hooks); !started)
    return refuse(given, started.error());
  const int status = use(client);
  hooks.cancel->cancel();
  const auto unreleased = answered.get_future().get().unreleased;
  for (const auto& each : unreleased)
    print_problems({{.what = each}});
  return unreleased.empty() ? status : exit_unreleased;
}

} // namespace troupe::core::cli
