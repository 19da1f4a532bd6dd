#include "providers/sandboxes/setup_commands.hpp"

#include <fmt/format.h>

#include "messages/text/command_text.hpp"
#include "messages/text/shell_text.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

constexpr std::chrono::milliseconds least_setup_time = std::chrono::minutes{30};
constexpr std::size_t setup_output_shown = 4096;

setup_command command_of(std::string_view key, const std::string& written,
                         const sandbox_settings& settings) {
  const auto filled = settings.filled_commands.find(written);
  auto call = filled == settings.filled_commands.end() ? run_command{written}
                                                       : filled->second;
  const auto limit = key == "start"
                         ? settings.timeout
                         : std::max(settings.timeout, least_setup_time);
  call.time_limit_ms = static_cast<std::uint64_t>(limit.count());
  call.keep_out = call.keep_err = setup_output_shown;
  call.shell = settings.named.get<std::string>("shell").value_or("");
  return {key, written, std::move(call)};
}

} // namespace

std::vector<setup_command> setup_commands(const sandbox_settings& settings) {
  std::vector<setup_command> all;
  const auto install = [&](std::string command,
                           const std::vector<std::string>& packages) {
    for (const auto& name : packages)
      command += " " + shell_quoted(name);
    if (!packages.empty())
      all.push_back(command_of("setup", command, settings));
  };
  install("[ -w /usr ] || ! command -v sudo >/dev/null || root='sudo -n -E'; "
          "$root apt-get update -qq && $root "
          "apt-get install -y -qq --no-install-recommends",
          settings.apt);
  if (!all.empty())
    all.back().call.is_privileged = !settings.user.empty();
  install("python3 -m pip install --quiet --disable-pip-version-check",
          settings.pip);
  install("npm install --global --no-fund --no-audit", settings.npm);
  for (const auto& written : settings.setup)
    all.push_back(command_of("setup", written, settings));
  return all;
}

std::vector<setup_command> start_commands(const sandbox_settings& settings) {
  std::vector<setup_command> all;
  all.reserve(settings.start.size());
  for (const auto& written : settings.start)
    all.push_back(command_of("start", written, settings));
  return all;
}

result<void> check_outcome(const setup_command& command,
                           const sandbox_reply& reply) {
  if (!reply)
    return fail(reply.error());
  const auto& outcome = std::get<command_outcome>(*reply);
  if (succeeded(outcome))
    return {};
  const bool stayed_in_front =
      command.key == "start" && outcome.how == ending::timed_out;
  return fail(fmt::format(
      "the sandbox's {} failed ({}{}): {}\n{}", command.key,
      describe_ending(outcome),
      stayed_in_front ? "; end a service's command with &" : "",
      excerpt(command.written),
      trim(readable_output(outcome.out, outcome.err, setup_output_shown))));
}

} // namespace troupe::core
