// The launch plan for a pod, which uses the user's own `kubectl`. The guest's
// stream goes over `exec`, since the node would log all that `attach` carries.

#include <fmt/format.h>

#include "messages/text/shell_text.hpp"
#include "messages/text/text.hpp"
#include "messages/values/value.hpp"
#include "providers/io/program.hpp"
#include "providers/sandboxes/launch_plan.hpp"
#include "providers/sandboxes/traits.hpp"

namespace troupe::core {
namespace {

using namespace std::chrono_literals;

/// The pod's first process, which ends with the guest, or if no guest comes.
constexpr const char* first_process = R"sh(trap exit TERM; waited=0
until [ -s /.troupe/pid ]; do [ $((waited += 1)) -le 120 ] || exit; sleep 1 & wait $!; done
read guest </.troupe/pid; while kill -0 $guest; do sleep 1 & wait $!; done 2>/dev/null)sh";

/// The script that creates the pod and runs the guest in it. The `kubectl`
/// command follows its seven arguments. The script never exits with 0, so the
/// watchdog deletes the pod; exit 1 means that there is no pod.
constexpr const char* pod_launcher =
    R"sh(manifest=$1 pod=$2 bootstrap=$3 patience=$4 label=$5 restricted=$6 as_restricted=$7; shift 7
state() {
  found=$("$@" --request-timeout=20s get pod "$pod" --ignore-not-found </dev/null -o jsonpath='
    {.status.phase} {.status.reason} {.status.message}
    {.status.conditions[?(@.type=="PodScheduled")].reason} {.status.conditions[?(@.type=="PodScheduled")].message}
    {.status.conditions[?(@.type=="DisruptionTarget")].reason} {.status.conditions[?(@.type=="DisruptionTarget")].message}
    {.status.initContainerStatuses[0].state.waiting.reason} {.status.initContainerStatuses[0].state.waiting.message}
    {.status.containerStatuses[0].state.*.reason} {.status.containerStatuses[0].state.*.message}') || exit 2
  set -f; set -- $found; state=${*:-gone: it was evicted or deleted}
}
create() { printf %s "$manifest" | "$@" --request-timeout=20s create --validate=false -f - 2>&1 >/dev/null; }
refusal=$(create "$@") || case $restricted$refusal in
'{'*'violates PodSecurity'*) manifest=$restricted bootstrap=$as_restricted; refusal=$(create "$@") ;;
*) false ;;
esac || { printf '%s\n' "$refusal" >&2; exit 1; }
began=$(date +%s)
until "$@" wait --for=condition=Ready --timeout=1s "pod/$pod" </dev/null >/dev/null 2>&1; do
  told=$state; state "$@"
  [ "$state" = "$told" ] || echo "its pod is $state" >&2
  case $state in
  Running*) break ;;
  Pending*Unschedulable*) [ $(($(date +%s) - began)) -lt "$patience" ] || exit 2 ;;
  Pending*Err*|Pending*BackOff*|Pending*Invalid*) exit 2 ;;
  Pending*) ;;
  *) exit 2 ;;
  esac
  sleep 0.2
done
[ -z "$label" ] || "$@" --request-timeout=20s get pod "$pod" </dev/null >&2 \
  -o jsonpath="$label{.status.containerStatuses[0].imageID}{'\n'}"
"$@" exec -i "$pod" -- /bin/sh -c "$bootstrap" && exit 2
for attempt in 1 2 3 4; do
  state "$@"
  [ "$state" = Running ] || { echo "its pod is $state" >&2; break; }
  sleep 0.5
done
exit 2)sh";

constexpr std::string_view pod_state_begins = "its pod is ";

std::int64_t whole_seconds(std::chrono::milliseconds span) {
  return std::chrono::ceil<std::chrono::seconds>(span).count();
}

std::string pod_name(const std::string& sandbox) {
  auto name = lowercase(sandbox);
  std::ranges::replace(name, '_', '-');
  return name.erase(name.find_last_not_of('-') + 1);
}

value container_of(const sandbox_settings& settings, const std::string& image) {
  auto limits = value::object();
  if (settings.cpu)
    limits["cpu"] = fmt::format("{:.0f}m", *settings.cpu * 1000);
  if (settings.memory_mb)
    limits["memory"] = fmt::format("{}Mi", *settings.memory_mb);
  for (const auto& [resource, amount] :
       settings.named.get<text_pairs>("resources").value_or(text_pairs{}))
    limits[resource] = amount;
  auto mounts = value::array({{{"name", "troupe"}, {"mountPath", "/.troupe"}}});
  if (settings.workdir.empty())
    mounts.push_back({{"name", "workspace"}, {"mountPath", "/workspace"}});
  return {
      {"name", "sandbox"},
      {"image", image},
      {"imagePullPolicy", settings.pull == false ? "Never" : "IfNotPresent"},
      {"command", {"/bin/sh", "-c", first_process}},
      {"workingDir", workspace_in_image(settings)},
      {"resources", {{"limits", limits}}},
      {"volumeMounts", std::move(mounts)}};
}

/// Only a container without the workspace can see what that would cover.
value look_beneath_workspace(value container) {
  container["name"] = "look";
  container["workingDir"] = "/";
  container["volumeMounts"].erase(1);
  container["command"] = {"/bin/sh", "-c",
                          "for f in /workspace/* /workspace/.[!.]*; do [ ! -e "
                          "\"$f\" ] || : >/.troupe/covered; done"};
  return container;
}

/// A user that is given by number needs no root in the pod. To look a name up
/// and become that user, the guest must start as root.
value identity_of(const std::string& user) {
  const auto colon = user.find(':');
  const auto id = to_number(user.substr(0, colon));
  const auto group =
      colon == user.npos ? std::nullopt : to_number(user.substr(colon + 1));
  if (!id || (colon != user.npos && !group))
    return {{"runAsUser", 0}};
  value context{{"runAsUser", static_cast<std::int64_t>(*id)}};
  if (group)
    context["runAsGroup"] = static_cast<std::int64_t>(*group);
  return context;
}

value manifest_of(const sandbox_spec& spec, const std::string& image) {
  const auto& named = spec.settings.named;
  const auto deadline = named.get<std::chrono::milliseconds>("deadline");
  value wanted{
      {"restartPolicy", "Never"},
      {"automountServiceAccountToken", false},
      {"enableServiceLinks", false},
      {"terminationGracePeriodSeconds", 1},
      {"activeDeadlineSeconds", whole_seconds(deadline.value_or(24h))},
      {"nodeSelector", {{"kubernetes.io/os", "linux"}}},
      {"containers", value::array({container_of(spec.settings, image)})},
      {"volumes",
       {{{"name", "workspace"}, {"emptyDir", value::object()}},
        {{"name", "troupe"}, {"emptyDir", value::object()}}}}};
  if (!spec.settings.user.empty())
    wanted["securityContext"] = identity_of(spec.settings.user);
  if (image != default_image && spec.examines_the_image &&
      spec.settings.workdir.empty())
    wanted["initContainers"] =
        value::array({look_beneath_workspace(wanted["containers"][0])});
#if defined(__x86_64__)
  wanted["nodeSelector"]["kubernetes.io/arch"] = "amd64";
#elif defined(__aarch64__)
  wanted["nodeSelector"]["kubernetes.io/arch"] = "arm64";
#endif
  for (const auto& [label, content] :
       named.get<text_pairs>("node_selector").value_or(text_pairs{}))
    wanted["nodeSelector"][label] = content;
  if (const auto runtime_class = named.get<std::string>("runtime_class"))
    wanted["runtimeClassName"] = *runtime_class;
  return {{"apiVersion", "v1"},
          {"kind", "Pod"},
          {"metadata",
           {{"name", pod_name(spec.name)},
            {"labels",
             {{"app.kubernetes.io/managed-by", "troupe"},
              {"troupe.run", spec.run}}}}},
          {"spec", std::move(wanted)}};
}

/// Who runs a pod that may not be root, unless `user` says otherwise.
constexpr const char* restricted_user = "1000:1000";

/// Gives empty text if the sandbox needs root.
std::string user_if_restricted(const sandbox_settings& settings) {
  const std::string user =
      settings.user.empty() ? restricted_user : settings.user;
  return settings.apt.empty() && identity_of(user)["runAsUser"] != 0 ? user
                                                                     : "";
}

/// Makes a pod meet Pod Security's `restricted` level. A pod asks for that only
/// after a refusal, since many images are of no use without root.
value as_restricted(value manifest, const std::string& user) {
  auto& pod = manifest["spec"];
  auto& context = pod["securityContext"] = identity_of(user);
  context["runAsNonRoot"] = true;
  context["seccompProfile"]["type"] = "RuntimeDefault";
  for (const char* kind : {"containers", "initContainers"})
    if (pod.contains(kind))
      pod[kind][0]["securityContext"] = {
          {"allowPrivilegeEscalation", false},
          {"capabilities", {{"drop", value::array({"ALL"})}}}};
  return manifest;
}

std::string explain_pod(const std::string& image, std::string_view printed) {
  const auto lines = nonblank_lines(printed);
  const auto last =
      excerpt(lines.empty() ? "kubectl ended" : lines.back(), 600);
  const auto says = [&](std::string_view words) {
    return last.find(words) != last.npos;
  };
  if (says("kubectl") && says("not found"))
    return "the kubectl command is not on PATH: install it, or use --run-on "
           "docker";
  if (says("violates PodSecurity"))
    return fmt::format(
        "the namespace's Pod Security level forbids the sandbox, which cannot "
        "have root there: give 'user' as a number above 0, and no apt packages "
        "({})",
        last);
  if (says("Forbidden") && !says(" cannot "))
    return "the cluster's policy refuses the sandbox's pod: " + last;
  if (says("Forbidden"))
    return fmt::format(
        "Kubernetes forbids the sandbox: {} (troupe needs to create, get, "
        "list, watch and delete pods, and to use pods/exec)",
        last);
  if (says("Unschedulable"))
    return fmt::format("no node can take the sandbox: check its resources and "
                       "node_selector, or raise schedule_timeout ({})",
                       last);
  if (says("ErrImage") || says("ImagePull") || says("InvalidImageName"))
    return fmt::format("the cluster cannot pull the image '{}': check its "
                       "name, or choose another with --image ({})",
                       image, last);
  return "Kubernetes could not start the sandbox: " + last;
}

} // namespace

std::vector<std::string> kubectl_for(const pod_settings& pod,
                                     const environment& host,
                                     const std::stop_token& stop) {
  std::vector<std::string> command{"kubectl"};
  if (!pod.context.empty())
    command.push_back("--context=" + pod.context);
  auto view = command;
  view.insert(view.end(), {"config", "view", "--minify", "--output=json"});
  const auto config =
      parse_json(io::run_to_its_end(view, host, stop).value_or(""))
          .value_or(value{});
  auto space = pod.space;
  if (const auto& contexts = field(config, "contexts");
      contexts.is_array() && !contexts.empty()) {
    command.resize(1);
    command.push_back(
        fmt::format("--context={}", text_field(contexts[0], "name")));
    const auto usual = text_field(field(contexts[0], "context"), "namespace");
    space = !space.empty()  ? space
            : usual.empty() ? "default"
                            : std::string{usual};
  }
  if (!space.empty())
    command.push_back("--namespace=" + space);
  return command;
}

launch_plan plan_kubernetes(const sandbox_spec& spec, const environment& host) {
  const auto& pod = spec.settings.pod;
  const auto image = spec.settings.image.value_or(std::string{default_image});
  const auto kubectl = kubectl_for(pod, host);
  const auto bootstrap_as = [&](const std::string& user) {
    return fmt::format(
        "{}head -c {} >/.troupe/guest && chmod 755 /.troupe/guest && "
        "echo $$ >/.troupe/pid && exec /.troupe/guest pod {}",
        platform_check_script() +
            fmt::format("[ ! -e /.troupe/covered ] || echo {} >&2; ",
                        shell_quoted(std::string{warning_line} +
                                     warning_of_covered_files(image))),
        guest_image().size(), shell_quoted("user=" + user));
  };
  const auto manifest = manifest_of(spec, image);
  const auto lesser = user_if_restricted(spec.settings);
  std::vector<std::string> start{
      "/bin/sh",
      "-c",
      pod_launcher,
      "sh",
      to_json(manifest),
      pod_name(spec.name),
      bootstrap_as(spec.settings.user),
      std::to_string(whole_seconds(
          spec.settings.named.get<std::chrono::milliseconds>("schedule_timeout")
              .value_or(2min))),
      std::string{spec.settings.cache ? image_id_line : ""},
      lesser.empty() ? "" : to_json(as_restricted(manifest, lesser)),
      bootstrap_as(lesser)};
  start.insert(start.end(), kubectl.begin(), kubectl.end());
  auto remove = kubectl;
  remove.insert(remove.end(),
                {"delete", "pod", "--ignore-not-found", pod_name(spec.name)});
  return {
      .description = "kubernetes, image " + image,
      .watchdog_config = {.start = std::move(start),
                          .remove = std::move(remove)},
      .environment = host.all(),
      .engine_variables = {{"KUBECONFIG", host.first_of({"KUBECONFIG"})}},
      .new_workspace = spec.folder / "workspace",
      .sends_the_guest = true,
      .over_a_network = true,
      .is_progress =
          [](std::string_view line) {
            return line.starts_with(pod_state_begins);
          },
      .explain = [image](auto printed) { return explain_pod(image, printed); },
  };
}

provider_traits kubernetes_traits() {
  return {.name = "kubernetes",
          .place = "a pod",
          .protection = "Commands see only the image and the workspace, and "
                        "get no service-account token. They reach whatever the "
                        "cluster's network lets them, and share its node's "
                        "kernel unless a runtime_class says otherwise.",
          .keys = image_keys_and({"context", "namespace", "runtime_class",
                                  "node_selector", "resources", "deadline",
                                  "schedule_timeout", "workdir", "user",
                                  "cache", "cache_key"})};
}

} // namespace troupe::core
