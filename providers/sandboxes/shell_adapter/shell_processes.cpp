// How the shell adapter keeps live processes. Each has a folder in the sandbox,
// with a named pipe for its input and a file for its output.

#include <sstream>

#include <fmt/format.h>

#include "messages/text/shell_text.hpp"
#include "providers/guest/process_rules.hpp"
#include "providers/sandboxes/shell_adapter/shell_calls.hpp"
#include "providers/sandboxes/shell_adapter/shell_scripts.hpp"

namespace troupe::core::by_shell {
namespace {

/// Runs for as long as the process does, with its folder, its call and its
/// shell as arguments. The inner loop keeps the input open between calls, and
/// empties an output file that has grown too large.
constexpr const char* process_keeper =
    R"sh(own=$0; . "$own/library"; p=$1; call=$2; shift 2
launch TROUPE_CALL=$call.${own##*.} "$@" "$p/script" <"$p/in" >>"$p/out" 2>&1 &
command=$!; echo $call $command >"$p/session"
( while [ -d "$p" ] && [ ! -e "$p/status" ] && sleep 1 3>&-; do
    [ ! -e "$p/closed" ] || exec 3>&-
    size=$(wc -c <"$p/out" 3>&-)
    [ $size -le $(cat "$p/most") ] || { tail -c 65536 "$p/out" >"$p/end"; : >"$p/out"; cat "$p/end" >>"$p/out"; echo 0 >"$p/read"; : >"$p/dropped"; }
  done ) 3>"$p/in" &
wait $command; echo $? >"$p/ending"; mv "$p/ending" "$p/status")sh";

std::string folder_of_process(const std::string& name) {
  return fmt::format("\"$own/processes/{:x}\"", stable_digest(name));
}

/// Runs `script`, which sets `$p` and may refuse by printing one word. Then
/// waits as `call` says, and reports.
sandbox_reply report_after(const shell_channel& shell, request_id id,
                           const std::string& script, const use_process& call,
                           std::chrono::milliseconds usual_wait) {
  constexpr std::chrono::milliseconds tick{100};
  const auto wait =
      call.wait_ms ? std::chrono::milliseconds{*call.wait_ms} : usual_wait;
  std::istringstream report{shell.run(
      script +
      fmt::format(R"sh(
left={0}; quiet=0; heard={1}; size=$(wc -c <"$p/out")
while [ $left -gt 0 ] && [ ! -e "$p/status" ] && [ $quiet -lt {2} ]; do
  [ ! -e {3}/stop ] || {{ echo cancelled; exit; }}
  sleep 0.1; left=$((left - 1)); now=$(wc -c <"$p/out")
  if [ $now = $size ]; then quiet=$((quiet + heard)); else size=$now; quiet=0; heard=1; fi
done
settle() {{ left=$1; while [ $left -gt 0 ] && [ ! -e "$p/status" ]; do sleep 0.1; left=$((left - 1)); done; }}
if {4}; then
  until [ -s "$p/session" ]; do sleep 0.1; done; read call session <"$p/session"
  if [ -e "$p/status" ]; then session=none; else kill -TERM -- -$session || kill -TERM -$session; fi 2>/dev/null
  settle {5}; reap $call $session; settle 50
fi
status=$(cat "$p/status" 2>/dev/null); size=$(wc -c <"$p/out"); from=$(cat "$p/read"); echo $size >"$p/read"
[ -e "$p/dropped" ] && dropped=1 || dropped=0; rm -f "$p/dropped"
echo ${{status:-running}} $from $size $dropped $(cat "$p/keep"))sh",
                  (wait + tick / 2) / tick, call.input.empty() ? 1 : 0,
                  call.wait_ms ? 1'000'000'000 : guest::pause_in_output / tick,
                  folder_of(id), call.stops, guest::grace_to_stop / tick))};
  std::string status;
  report >> status;
  if (status == "cancelled")
    return fail("cancelled", fault::cancelled);
  if (status == "unknown")
    return guest::no_such_process(call.name);
  if (status == "taken")
    return guest::process_is_running(call.name);
  if (status == "full")
    return guest::too_many_processes();
  if (status == "closed")
    return fail("the input of '" + call.name + "' is closed");
  stream_file output{.file = folder_of_process(call.name) + "/out"};
  std::uint64_t end = 0;
  std::uint64_t keep = 0;
  bool dropped = false;
  if (!(report >> output.offset >> end >> dropped >> keep))
    return fail("the sandbox did not say what the process did");
  output.size = end - std::min(end, output.offset);
  process_report made{.is_running = status == "running"};
  std::istringstream{status} >> made.so_far.code;
  capture_for_model(shell, {&output, 1}, keep, made.so_far);
  if (dropped)
    made.so_far.out.head.insert(0, "[... earlier output left out ...]\n");
  return made;
}

} // namespace

sandbox_reply perform(const shell_channel& shell, request_id id,
                      const start_process& call) {
  if (call.has_terminal)
    return guest::no_terminal("it only runs scripts");
  if (call.script.find('\0') != std::string::npos)
    return fail("a command cannot hold a NUL byte");
  std::string program;
  for (const auto& entry : call.environment)
    program += "export " + shell_quoted(mapped(shell, entry)) + "; ";
  auto script = fmt::format("mkdir -p {}\n", folder_of(id));
  shell.upload(script, folder_of(id) + "/script",
               program + mapped(shell, call.script));
  // Making the folder claims the name, so of two calls at once only one wins.
  script += fmt::format(
      R"sh(set +e; . "$own/library"; p={0}; mkdir -p "$own/processes"
[ ! -e "$p/status" ] || rm -rf "$p"
mkdir "$p" 2>/dev/null || {{ echo taken; exit; }}
count=0; for each in "$own"/processes/*; do [ -e "$each/status" ] || count=$((count + 1)); done
[ $count -le {1} ] || {{ rmdir "$p"; echo full; exit; }}
mkfifo "$p/in" || {{ rm -rf "$p"; exit 1; }}
mv {2}/script "$p/script"; : >"$p/out"; echo 0 >"$p/read"; echo {3} >"$p/keep"; echo {4} >"$p/most"
setsid sh -c {5} "$own" "$p" {6} {7} </dev/null >/dev/null 2>&1 &)sh",
      folder_of_process(call.name), most_processes, folder_of(id), call.keep,
      largest_kept_stream, shell_quoted(process_keeper), id,
      shell_words(call.shell));
  return report_after(shell, id, script, {.name = call.name},
                      guest::usual_process_wait / 2);
}

sandbox_reply perform(const shell_channel& shell, request_id id,
                      const use_process& call) {
  std::string script;
  auto input = mapped(shell, call.input);
  const bool closes = input.ends_with(guest::end_of_input);
  input.resize(input.size() - (closes ? 1 : 0));
  if (!call.input.empty()) {
    script = fmt::format("mkdir -p {}\n", folder_of(id));
    shell.upload(script, folder_of(id) + "/in", input);
  }
  script += fmt::format(R"sh(set +e; . "$own/library"; p={}
[ -e "$p/keep" ] || {{ echo unknown; exit; }}
)sh",
                        folder_of_process(call.name));
  // The writer is in the background, since the process may never read.
  if (!call.input.empty())
    script += fmt::format(
        R"sh([ -e "$p/status" ] || {{
  [ ! -e "$p/closing" ] || {{ echo closed; exit; }}
  ! {1} || : >"$p/closing"
  ( cat {0}/in >"$p/in"; rm -f {0}/in; ! {1} || : >"$p/closed" ) </dev/null >/dev/null 2>&1 &
}})sh",
        folder_of(id), closes);
  return report_after(shell, id, script, call,
                      call.stops && call.input.empty()
                          ? std::chrono::milliseconds{}
                          : guest::usual_process_wait);
}

} // namespace troupe::core::by_shell
