// The launch plan for another machine, which uses one connection of the user's
// own `ssh`.

#include <fmt/format.h>

#include "messages/text/shell_text.hpp"
#include "messages/text/text.hpp"
#include "providers/io/guest_image.hpp"
#include "providers/sandboxes/launch_plan.hpp"
#include "providers/sandboxes/traits.hpp"

namespace troupe::core {
namespace {

constexpr std::string_view workdir_is_gone =
    "cannot resume: the workdir is gone";

/// The remote command, which reads the guest from the connection and executes
/// it. The command is one line that starts `sh`, since the login shell may be
/// any.
std::string bootstrap(const std::string& workdir, bool must_exist) {
  const auto folder = workdir.empty() ? "\"$d/workspace\""
                      : (workdir + "/").starts_with("~/")
                          ? "\"$HOME\"" + shell_quoted(workdir.substr(1))
                          : shell_quoted(workdir);
  const auto script = fmt::format(
      "{0}{3}d=$(mktemp -d) || exit 1; "
      "head -c {1} > \"$d/guest\" && chmod 700 \"$d/guest\" && "
      "mkdir -p -- {2} && "
      // A trial run shows a folder mounted noexec, or a cut connection, while
      // the script can still clean up.
      "{{ \"$d/guest\" 2>/dev/null; [ $? = 2 ] || ! echo \"cannot "
      "run a program in $d\" >&2; }} && "
      "exec env -i PATH=\"$PATH\" HOME=\"$HOME\" LANG=C.UTF-8 "
      "\"$d/guest\" remote \"$d\" {2}; "
      "rm -rf \"$d\"; exit 1",
      platform_check_script(), guest_image().size(), folder,
      must_exist ? fmt::format("[ -d {} ] || {{ echo '{}' >&2; exit 1; }}; ",
                               folder, workdir_is_gone)
                 : "");
  return "exec sh -c " + shell_quoted(script);
}

std::string explain(const std::string& host, std::string_view printed) {
  const auto lines = nonblank_lines(printed);
  if (printed.find(workdir_is_gone) != std::string_view::npos)
    return fmt::format("{} from {}", workdir_is_gone, host);
  if (printed.starts_with("cannot run ssh"))
    return "the ssh command is not on PATH: install OpenSSH's client";
  return fmt::format("cannot start a sandbox on {0}: check that 'ssh {0}' "
                     "works with no prompt ({1})",
                     host,
                     lines.empty() ? "the connection closed"
                                   : excerpt(lines.back(), 500));
}

std::optional<missing_setting> missing_host(const sandbox_settings& settings) {
  if (!settings.host.empty())
    return std::nullopt;
  return missing_setting{"host", "ssh needs a host",
                         "add 'sandbox: {host: NAME}'"};
}

} // namespace

launch_plan plan_ssh(const sandbox_spec& spec, const environment& host) {
  const auto& settings = spec.settings;
  std::vector<std::string> start{"ssh", "-T"};
  // Two addresses of 7 s each still fail within 15 s.
  for (const char* option :
       {"BatchMode=yes", "ConnectTimeout=7", "ConnectionAttempts=1",
        "ServerAliveInterval=5", "ServerAliveCountMax=3", "ForwardAgent=no",
        "ForwardX11=no", "RemoteCommand=none"})
    start.push_back(std::string{"-o"} + option);
  if (!settings.ssh_config.empty())
    start.push_back("-F" + settings.ssh_config.string());
  start.emplace_back("--");
  start.push_back(settings.host);
  start.push_back(
      bootstrap(settings.workdir, !settings.workdir.empty() &&
                                      spec.earlier != earlier_sandbox::none));
  return {
      .description = "ssh, on " + settings.host,
      .watchdog_config = {.start = std::move(start)},
      .environment = host.all(),
      .new_workspace = spec.folder / "workspace",
      .sends_the_guest = true,
      .over_a_network = true,
      .explain = [name = settings.host](
                     auto printed) { return explain(name, printed); },
  };
}

provider_traits ssh_traits() {
  return {.name = "ssh",
          .place = "another machine",
          .protection =
              "This machine is out of their reach, but there commands run as "
              "your account, with all that it may do.",
          .keys = {"host", "ssh_config", "workdir", "cache", "cache_key"},
          .find_missing = missing_host};
}

} // namespace troupe::core
