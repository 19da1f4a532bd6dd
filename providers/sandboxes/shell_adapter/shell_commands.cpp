// How the shell adapter runs, limits and cancels commands.

#include <sstream>

#include <fmt/format.h>

#include "messages/text/shell_text.hpp"
#include "providers/guest/package_variables.hpp"
#include "providers/guest/prefix_mapping.hpp"
#include "providers/guest/split.hpp"
#include "providers/sandboxes/command_environment.hpp"
#include "providers/sandboxes/shell_adapter/shell_calls.hpp"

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

constexpr std::uint64_t sent_with_the_status = 32768;

constexpr const char* life_file = "\"$own/life\"";

tl::unexpected<error> silent_for_too_long() {
  return fail("it heard nothing from troupe for its whole ttl",
              fault::sandbox_lost);
}

std::string folder_of(request_id id) {
  return fmt::format("\"$own/{}\"", id);
}

std::string mapped(const shell_channel& shell, std::string_view text) {
  return guest::map_prefix(text, shell.workspace());
}

std::string shell_words(const std::string& named) {
  std::string words;
  for (const auto& word : guest::split_at(' ', named))
    words += " " + shell_quoted(word);
  return words.empty() ? "/bin/sh" : words;
}

/// Fetches the start and the end of a stream. `start` is the part that came
/// with the command's status.
captured capture(const shell_channel& shell, const std::string& file,
                 const std::string& start, std::uint64_t size,
                 std::uint64_t keep) {
  const auto head = size <= keep ? size : (keep + 1) / 2;
  const auto tail = size <= keep ? 0 : keep - head;
  const auto part = [&](std::uint64_t offset, std::uint64_t length) {
    auto bytes =
        start.substr(std::min<std::size_t>(offset, start.size()), length);
    return bytes +
           shell.download(file, offset + bytes.size(), length - bytes.size());
  };
  return {part(0, head), size - head - tail, part(size - tail, tail)};
}

} // namespace

void prepare_commands(const shell_channel& shell,
                      const sandbox_settings& settings) {
  // The provider's own variables stay out: they may be the host's.
  std::string words = R"(PATH="$PATH" HOME="$HOME" LANG=C.UTF-8)";
  auto entries = command_environment(settings);
  if (!settings.pip.empty() || !settings.npm.empty())
    for (auto& entry : guest::package_variables(
             shell.own_folder(), shell.bytes_of("printf %s \"$PATH\"")))
      entries.push_back(std::move(entry));
  for (const auto& entry : entries)
    words += " " + shell_quoted(mapped(shell, entry));
  std::string script;
  shell.upload(script, "\"$own/library\"",
               fmt::format("{}launch() {{ exec setsid env -i {} \"$@\"; }}\n",
                           reaper, words));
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
  auto program = std::string{"set --"};
  for (const auto& argument : call.arguments)
    program += " " + shell_quoted(argument);
  for (const auto& entry : call.environment)
    program += "; export " + shell_quoted(mapped(shell, entry));
  if (!call.cwd.empty()) {
    const auto cwd = folder_word(shell, call.cwd);
    if (!cwd)
      return fail("cannot run in " + cwd.error().message);
    program += fmt::format("; cd {} || exit", *cwd);
  }
  program += "; " + mapped(shell, call.script);
  if (program.find('\0') != std::string::npos)
    return fail("a command cannot hold a NUL byte");

  const auto folder = folder_of(id);
  auto script = fmt::format("mkdir -p {}\n", folder);
  shell.upload(script, folder + "/script", program);
  shell.upload(script, folder + "/in", call.input);
  // Output goes to files: a pipe would stay open for a background process.
  std::istringstream report{shell.run(
      script + fmt::format(R"sh(
set +e; . "$own/library"; d={0}; : >"$d/out"; : >"$d/err"
launch TROUPE_CALL={1}.${{own##*.}} {4} "$d/script" <"$d/in" >>"$d/out" 2>>"$d/err" &
command=$!; echo $command >"$d/session"
[ -e "$d/stop" ] && reap {1} $command
( sleep {2:.3f} & trap 'kill $!; exit' TERM; wait; : >"$d/late"; reap {1} $command ) </dev/null >/dev/null 2>&1 &
timer=$!; wait $command 2>/dev/null; status=$?; end=self
[ -e "$d/late" ] && end=late || kill $timer
[ -e "$d/stop" ] && end=stop
[ -e "$own/expired" ] && end=expired
out=$(wc -c <"$d/out"); err=$(wc -c <"$d/err"); echo $end $status $out $err
for stream in out err; do [ -s "$d/$stream" ] && head -c {3} "$d/$stream" | base64 | tr -d '\n'; echo .; done
[ $out -gt {3} ] || [ $err -gt {3} ] || rm -rf "$d"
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
  outcome.out =
      capture(shell, folder + "/out", starts[0], sizes[0], call.keep_out);
  outcome.err =
      capture(shell, folder + "/err", starts[1], sizes[1], call.keep_err);
  if (std::max(sizes[0], sizes[1]) > sent_with_the_status)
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
