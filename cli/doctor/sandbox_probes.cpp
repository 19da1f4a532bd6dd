// Chooses each provider's probe, and probes the providers that need one of the
// user's programs.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/doctor/probe_folder.hpp"
#include "cli/doctor/probes.hpp"
#include "cli/doctor/trial_sandbox.hpp"
#include "messages/text/text.hpp"
#include "providers/io/program.hpp"
#include "providers/sandboxes/container_engine.hpp"
#include "providers/sandboxes/hosted/profiles.hpp"
#include "providers/sandboxes/launch_plan.hpp"
#include "providers/sandboxes/registry.hpp"
#include "providers/sandboxes/remote/proxy_process.hpp"

namespace troupe::core::cli {
namespace {

std::string last_line_of(std::string_view printed) {
  const auto lines = nonblank_lines(printed);
  return std::string{lines.empty() ? "" : lines.back()};
}

finding probe_engine(const std::string& engine,
                     const sandbox_settings& settings,
                     const probe_context& with) {
  const auto image = settings.image.value_or(std::string{default_image});
  const auto seen = io::run_to_its_end(
      {engine, "image", "inspect", "--format={{.Id}}", "--", image}, with.host,
      with.stop);
  if (seen)
    return {health::ok, fmt::format("it answers, and has the image {}", image)};
  const auto& printed = seen.error().message;
  if (auto sentence = explain_engine(engine, printed); !sentence.empty())
    return {health::no, std::move(sentence)};
  if (with.stop.stop_requested())
    return no_answer_from(
        engine, fmt::format("restart it, and check with '{} info'", engine));
  if (!tells_of_a_missing_image(printed))
    return {health::no,
            fmt::format("cannot look up the image {}: check its name, and "
                        "that '{} info' works",
                        image, engine),
            last_line_of(printed)};
  if (settings.pull == false)
    return {health::no,
            fmt::format("it answers, but lacks the image and 'pull' is false: "
                        "run '{} pull {}'",
                        engine, image)};
  return {health::ok,
          fmt::format("it answers, but lacks the image {}, which the first run "
                      "will try to pull",
                      image)};
}

finding probe_ssh(const sandbox_settings& settings, const probe_context& with) {
  if (!io::find_on_path("ssh", with.host))
    return {health::no,
            "the ssh command is not on PATH: install OpenSSH's client"};
  return {health::untried,
          settings.host.empty()
              ? "ssh is on PATH; a workflow must give 'sandbox: {host: NAME}'"
              : fmt::format("ssh is on PATH; check that 'ssh {}' works with "
                            "no prompt",
                            settings.host)};
}

finding probe_remote(const sandbox_settings& settings) {
  if (remote_proxy_image().empty())
    return {health::no, fmt::format("{}: build it with them", no_remote_proxy)};
  return {health::untried,
          settings.address.empty() || settings.certificates.empty()
              ? "a workflow must give 'sandbox: {address: HOST:PORT, "
                "certificates: FOLDER}' of a 'troupe serve'"
              : "it needs a 'troupe serve' at " + settings.address};
}

finding probe_cluster(const pod_settings& pod, const probe_context& with) {
  if (!io::find_on_path("kubectl", with.host))
    return {health::no, "the kubectl command is not on PATH: install it, or "
                        "use --run-on docker"};
  // Without this folder, kubectl would write its cache under the user's home.
  const probe_folder cache{temporary_folder(with.host)};
  auto variables = with.host.all();
  variables["KUBECACHEDIR"] = cache.path;
  const environment host{std::move(variables)};
  auto command = kubectl_for(pod, host, with.stop);
  const auto called = fmt::to_string(fmt::join(command, " "));
  auto silence = no_answer_from(
      "the cluster", fmt::format("check with '{} cluster-info'", called));
  if (with.stop.stop_requested())
    return silence;
  // Inside a pod, kubectl needs no context.
  if (std::ranges::none_of(
          command, [](auto& word) { return word.starts_with("--context="); }) &&
      !with.host.find("KUBERNETES_SERVICE_HOST"))
    return {health::unset, "kubectl has no current context: set KUBECONFIG, "
                           "or run 'kubectl config use-context NAME'"};
  command.insert(command.end(), {"auth", "can-i", "create", "pods"});
  const auto may = io::run_to_its_end(command, host, with.stop);
  if (may)
    return {health::ok, fmt::format("'{}' may create pods", called)};
  if (with.stop.stop_requested())
    return silence;
  const auto answer = last_line_of(may.error().message);
  if (answer == "no" || answer.starts_with("no - "))
    return {health::no,
            fmt::format("'{}' may not create pods: get a role that may create, "
                        "get, list, watch and delete pods and use pods/exec, "
                        "or give another 'context' or 'namespace'",
                        called)};
  return {health::no,
          fmt::format("cannot ask the cluster: check that it is up and that "
                      "you are logged in, with '{} cluster-info'",
                      called),
          answer};
}

} // namespace

finding probe_provider(const provider_traits& traits,
                       const sandbox_settings& settings,
                       const probe_context& with) {
  const auto& name = traits.name;
  if (const auto* service = hosted::profile_named(name))
    return probe_service(*service, with);
  if (std::ranges::count(known_providers(), name, &provider_traits::name) == 0)
    return {health::untried, "it is this application's own, and may charge "
                             "for a sandbox"};
  if (traits.honours("host"))
    return probe_ssh(settings, with);
  if (traits.has(ability::joins_a_server))
    return probe_remote(settings);
  if (traits.honours("namespace"))
    return probe_cluster(settings.pod, with);
  const auto engine = engine_of(name, with.host);
  auto found = traits.honours("image") ? probe_engine(engine, settings, with)
                                       : probe_local(traits, with);
  if (found.is == health::ok && !traits.stands_for_others &&
      traits.provider_of_branches.empty())
    if (const auto way =
            try_fork(name, settings, with.services, with.host, with.stop))
      found.what += "; forks by " + way->name;
  if (engine != name)
    found.what = fmt::format("as {}: {}", engine, found.what);
  return found;
}

} // namespace troupe::core::cli
