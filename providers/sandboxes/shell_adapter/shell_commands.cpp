// How the shell adapter runs, limits and cancels commands.

#include <sstream>

#include <fmt/format.h>

#include "messages/text/shell_text.hpp"
#include "providers/guest/git_defaults.hpp"
#include "providers/guest/package_variables.hpp"
#include "providers/guest/prefix_mapping.hpp"
#include "providers/io/descriptor.hpp"
#include "providers/sandboxes/command_environment.hpp"
#include "providers/sandboxes/shell_adapter/shell_calls.hpp"
#include "providers/sandboxes/shell_adapter/shell_paths.hpp"
#include "providers/sandboxes/shell_adapter/shell_scripts.hpp"

namespace troupe::core::by_shell {
namespace {

/// `reap CALL SESSION` kills what the guest would: every process that has the
/// command's session or its mark, and all below those. The mark includes the
/// name of troupe's folder, since sandboxes may see each other's processes.
constexpr const char* reaper = R"sh(
reap() {
  [ "$2" = none ] || kill -STOP -- "-$2" || kill -STOP "-$2"
  for round in 1 2 3; do
    kill -9 $({ grep -l "TROUPE_CALL=$1[.]${own##*.}" /proc/[0-9]*/environ; cat /proc/[0-9]*/stat; } |
      awk -v session="$2" '
        /^\/proc/ { split($0, part, "/"); doomed[part[3]] = 1; next }
        { id = $1; sub(/.*\) /, ""); parent[id] = $2; if ($4 == session) doomed[id] = 1 }
        END { for (id in parent) { for (up = id; (up in parent) && !(up in doomed); ) up = parent[up]
                                   if (up in doomed) print id } }')
  done
  true
} 2>/dev/null
)sh";

/// Passes each piece of a streamed command's input into its named pipe, and
/// deletes the piece to show that it was taken.
constexpr const char* input_feeder = R"sh(mkfifo "$in"
( while [ -d "$s" ] && [ ! -e "$s/ended" ]; do
    if [ -e "$s/piece" ]; then cat "$s/piece" || break; rm "$s/piece"
    elif [ -e "$s/closed" ]; then break; else sleep 0.05; fi
  done >"$in"; : >"$s/deaf" ) </dev/null >/dev/null 2>&1 &
)sh";

constexpr std::uint64_t sent_with_the_status = 32768;

constexpr const char* life_file = "\"$own/life\"";

tl::unexpected<error> silent_for_too_long() {
  return fail("it heard nothing from troupe for its whole ttl",
              fault::sandbox_lost);
}

} // namespace

void prepare_commands(const shell_channel& shell,
                      const sandbox_settings& settings) {
  // The provider's own variables stay out: they may be the host's.
  std::string words = R"(PATH="$PATH" HOME="$HOME" LANG=C.UTF-8)";
  auto entries = command_environment(settings);
  entries.insert(entries.begin(),
                 "GIT_CONFIG_SYSTEM=" + shell.own_folder() + "/gitconfig");
  if (!settings.pip.empty() || !settings.npm.empty())
    for (auto& entry : guest::package_variables(
             shell.own_folder(), shell.bytes_of("printf %s \"$PATH\"")))
      entries.push_back(std::move(entry));
  for (const auto& entry : entries)
    words += " " + shell_quoted(mapped(shell, entry));
  std::string script;
  shell.upload(script, "\"$own/gitconfig\"",
               fmt::format("{}{}", guest::neutral_git_author,
                           guest::system_git_settings));
  shell.upload(
      script, "\"$own/library\"",
      fmt::format("{}launch() {{ exec setsid env $signals -i {} \"$@\"; }}\n",
                  reaper, words));
  // A shell has what it starts in the background ignore these two signals, and
  // only GNU's `env` can undo that.
  script += R"sh(signals=--default-signal=INT,QUIT
! env $signals true 2>/dev/null || echo signals=$signals >>"$own/library"
)sh";
  shell.run(
      script +
      "for tool in setsid awk stat md5sum; do command -v $tool >/dev/null || "
      "{ echo \"the sandbox has no $tool\" >&2; exit 1; }; done");
}

std::string countdown(std::string_view file, std::chrono::seconds life,
                      std::string_view so_long_as) {
  return fmt::format(
      "left={1}; age=0; while [ $left -ge 0 ] && {2}; do sleep 1; "
      "left=$((left - 1)); [ -s {0} ] && read left <{0} && rm -f {0}; done",
      file, life.count(), so_long_as);
}

std::string reset_countdown(std::string_view file, std::chrono::seconds life) {
  return fmt::format("echo {} >{}", life.count(), file);
}

void watch_for_silence(const shell_channel& shell, std::chrono::seconds ttl) {
  const auto watch = fmt::format(
      R"sh(own=$0; . "$own/library"; {}
: >"$own/expired"; reap '[0-9]*' none)sh",
      countdown(life_file, ttl, "[ -d \"$own\" ]"));
  shell.run(fmt::format("setsid sh -c {} \"$own\" </dev/null >/dev/null 2>&1 &",
                        shell_quoted(watch)));
}

result<void> send_keepalive(const shell_channel& shell,
                            std::chrono::seconds ttl) {
  if (shell
          .run(reset_countdown(life_file, ttl) +
               R"(; [ ! -e "$own/expired" ] || echo late)")
          .starts_with("late"))
    return silent_for_too_long();
  return {};
}

sandbox_reply perform(const shell_channel& shell, request_id id,
                      const run_command& call) {
  if (!call.user.empty())
    return no_other_users();
  auto program = std::string{"set --"};
  for (const auto& argument : call.arguments)
    program +=
        " " + shell_quoted(call.is_direct || argument.starts_with(kept_prefix)
                               ? mapped(shell, argument)
                               : argument);
  for (const auto& entry : call.environment)
    program += "; export " + shell_quoted(mapped(shell, entry));
  if (!call.cwd.empty() && call.is_direct) {
    if (auto entered = perform(
            shell, use_path{use_path::action::describe, call.cwd + "/."});
        !entered)
      return fail_as(entered.error().number,
                     fmt::format("cannot run in {}: {}", call.cwd,
                                 reason(entered.error().number)));
    program += fmt::format("; cd {} || exit",
                           shell_quoted(real_path_of(shell, call.cwd)));
  } else if (!call.cwd.empty()) {
    const auto cwd = locate(shell, call.cwd);
    if (!cwd)
      return fail("cannot run in " + guest::outside(call.cwd).value().message);
    if (cwd->kind != "folder")
      return fail("cannot run in " + call.cwd +
                  (cwd->kind == "none" ? ": No such file or directory"
                                       : ": Not a directory"));
    program += fmt::format("; cd {} || exit", cwd->word());
  }
  program += "; " + mapped(shell, call.script);
  if (program.find('\0') != std::string::npos)
    return fail_as(EINVAL, "a command cannot hold a NUL byte");

  const auto folder = folder_of(id);
  auto script = fmt::format("mkdir -p {}\n", folder);
  shell.upload(script, folder + "/script", program);
  shell.upload(script, folder + "/in", call.input);
  script +=
      fmt::format("s={0}; in={0}/in\n",
                  call.stream == 0 ? folder : folder_of_stream(call.stream));
  if (call.stream != 0)
    script += fmt::format("echo {} >\"$s/call\"\n{}", id, input_feeder);
  // Output goes to files: a pipe would stay open for a background process.
  std::istringstream report{shell.run(
      script + fmt::format(R"sh(
set +e; . "$own/library"; d={0}; : >"$d/out"; : >"$d/err"
launch TROUPE_CALL={1}.${{own##*.}} {4} "$d/script" <"$in" >>"$s/out" 2>>"$s/err" &
command=$!; echo $command >"$d/session"
[ -e "$d/stop" ] && reap {1} $command
( sleep {2:.3f} & trap 'kill $!; exit' TERM; wait; : >"$d/late"; reap {1} $command ) </dev/null >/dev/null 2>&1 &
timer=$!; wait $command 2>/dev/null; status=$?; end=self
[ -e "$d/late" ] && end=late || kill $timer
[ -e "$d/stop" ] && end=stop
[ -e "$own/expired" ] && end=expired
out=$(wc -c <"$d/out"); err=$(wc -c <"$d/err"); echo $end $status $out $err
for stream in out err; do [ -s "$d/$stream" ] && head -c {3} "$d/$stream" | base64 | tr -d '\n'; echo .; done
[ $((out + err)) -gt {3} ] || rm -rf "$d"
)sh",
                           folder, id,
                           static_cast<double>(call.time_limit_ms) / 1000,
                           sent_with_the_status, shell_words(call.shell)))};

  std::string end;
  std::array<std::uint64_t, 2> sizes{};
  std::array<std::string, 2> starts;
  command_outcome outcome;
  if (!(report >> end >> outcome.code >> sizes[0] >> sizes[1] >> starts[0] >>
        starts[1]))
    return fail("the sandbox did not say how the command ended");
  if (end == "expired")
    return silent_for_too_long();
  for (auto& start : starts) // A dot ends each.
    start = shell_channel::decode(start.substr(0, start.size() - 1));
  const std::array<stream_file, 2> files{
      {{folder + "/out", 0, sizes[0], std::move(starts[0])},
       {folder + "/err", 0, sizes[1], std::move(starts[1])}}};
  if (call.for_model) {
    capture_for_model(shell, files, call.keep_out, outcome);
  } else {
    outcome.out = capture(shell, files[0], call.keep_out);
    outcome.err = capture(shell, files[1], call.keep_err);
  }
  if (sizes[0] + sizes[1] > sent_with_the_status)
    shell.run("rm -rf " + folder);
  if (end == "stop")
    return fail("cancelled", fault::cancelled);
  if (end == "late") {
    outcome.how = ending::timed_out;
    outcome.code = call.time_limit_ms;
  }
  return outcome;
}

void stop(const shell_channel& shell, request_id id) {
  shell.run(fmt::format(
      R"sh(set +e; . "$own/library"; d={0}; mkdir -p "$d"; : >"$d/stop"
[ ! -s "$d/session" ] || reap {1} "$(cat "$d/session")")sh",
      folder_of(id), id));
}

} // namespace troupe::core::by_shell
