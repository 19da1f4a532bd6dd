// How the shell adapter reaches a streamed command. Its output gathers in files
// of the sandbox, so only its input is held back.

#include <sstream>

#include <fmt/format.h>

#include "providers/sandboxes/shell_adapter/shell_calls.hpp"
#include "providers/sandboxes/shell_adapter/shell_scripts.hpp"

namespace troupe::core::by_shell {
namespace {

/// Each script ends by printing one of `done`, `cancelled`, `deaf` and `over`.
/// `turn` keeps two reads, or two writes, from overlapping.
constexpr const char* stream_functions = R"sh(set +e
pause() { [ ! -e "$d/stop" ] || { rm -rf "$d"; echo cancelled; exit; }; sleep 0.05; }
turn() { until mkdir "$s/$1" 2>/dev/null; do [ -d "$s" ] || { echo $2; exit; }; pause; done; trap "rmdir \"\$s/$1\" 2>/dev/null" EXIT; }
deaf() { [ -e "$s/deaf" ] || [ -e "$s/ended" ] || [ ! -d "$s" ]; }
)sh";

constexpr const char* reading_script = R"sh(turn reading over
read out err <"$s/read"
while [ -e "$s/ended" ] && ended=1; to_out=$(wc -c <"$s/out"); to_err=$(wc -c <"$s/err"); [ $((to_out + to_err)) = $((out + err)) ]; do
  [ -z "$ended" ] || { rm -rf "$s"; echo over; exit; }; pause
done
piece() { [ $(($3 - $2)) -le $most ] && to=$3 || to=$(($2 + most)); tail -c +$(($2 + 1)) "$s/$1" | head -c $((to - $2)) | base64 | tr -d '\n'; echo .; }
echo done; piece out $out $to_out; out=$to; piece err $err $to_err; echo $out $to >"$s/read")sh";

constexpr const char* writing_script = R"sh(turn writing deaf
while [ -e "$s/piece" ] && ! deaf; do pause; done
if deaf || [ -e "$s/closed" ]; then rm -rf "$d"; echo deaf; exit; fi
mv "$d/piece" "$s/piece"
while [ -e "$s/piece" ] && ! deaf; do pause; done
rm -rf "$d"; [ -e "$s/piece" ] && echo deaf || echo done)sh";

constexpr const char* signalling_script = R"sh(. "$own/library"
until [ -e "$s/ended" ] || [ ! -d "$s" ]; do
  if read call <"$s/call" && read session <"$own/$call/session"; then
    if [ $signal = 9 ]; then reap $call $session
    else kill -$signal -- -$session || kill -$signal -$session || kill -$signal $session; fi
    break
  fi; pause
done 2>/dev/null; echo done)sh";

} // namespace

void open_stream(const shell_channel& shell, const run_command& call) {
  if (call.terminal != terminal_size{})
    throw shell_channel::failure{
        fail_as(ENOTSUP, "this sandbox has no terminals: it only runs scripts")
            .value()};
  shell.run(fmt::format(
      R"sh(s={}; mkdir "$s"; : >"$s/out"; : >"$s/err"; echo 0 0 >"$s/read")sh",
      folder_of_stream(call.stream)));
}

void end_stream(const shell_channel& shell, const run_command& call) {
  shell.run(fmt::format(": >{}/ended", folder_of_stream(call.stream)));
}

sandbox_reply perform(const shell_channel& shell, request_id id,
                      const use_stream& call) {
  using action = use_stream::action;
  if (call.does == action::resize)
    return stream_report{};
  std::string script;
  if (call.does == action::write) {
    script = fmt::format("mkdir -p {}\n", folder_of(id));
    shell.upload(script, folder_of(id) + "/piece", call.data);
  }
  std::istringstream printed{shell.run(
      fmt::format("{}s={}; d={}; most={}; signal={}\n{}{}", script,
                  folder_of_stream(call.stream), folder_of(id),
                  largest_piece / 2, call.signal, stream_functions,
                  call.does == action::read    ? reading_script
                  : call.does == action::write ? writing_script
                  : call.does == action::signal
                      ? signalling_script
                      : R"(touch "$s/closed" 2>/dev/null; echo done)"))};
  std::string end;
  printed >> end;
  if (end == "cancelled")
    return fail("cancelled", fault::cancelled);
  if (end == "deaf")
    return fail_as(EPIPE, "the process takes no more input");
  if (end != "done" && end != "over")
    return fail("the sandbox did not say what the process did");
  stream_report made{.is_over = end == "over"};
  for (auto* bytes : {&made.out, &made.err})
    if (std::string line; printed >> line) // A dot ends each.
      *bytes = shell_channel::decode(line.substr(0, line.size() - 1));
  return made;
}

} // namespace troupe::core::by_shell
