// How the shell adapter performs `use_path`.

#include <climits>
#include <sstream>

#include <fmt/format.h>

#include "messages/text/shell_text.hpp"
#include "providers/io/descriptor.hpp"
#include "providers/sandboxes/shell_adapter/shell_calls.hpp"
#include "providers/sandboxes/shell_adapter/shell_scripts.hpp"

namespace troupe::core::by_shell {
namespace {

/// A script first prints Linux's `errno`, or 0. `blocked` finds the nearest
/// folder above a path that exists, and refuses if it cannot be passed.
constexpr const char* path_functions = R"sh(
no() { echo $1; exit; }
blocked() { up=$1; until up=${up%/*}; [ -e "${up:-/}" ]; do :; done; [ -d "$up/" ] || no 20; [ -x "$up/" ] || no 13; }
exists() { [ -e "$p" ] || [ -L "$p" ] || { blocked "$p"; no 2; }; }
facts() { link=0; [ ! -L "$1" ] || link=1; follow=; [ ! -e "$1" ] || follow=-L
  echo $link $(stat $follow -c '%f %s %Y %i' "$1") $(printf %s "${1##*/}" | base64 | tr -d '\n').; }
target() { n=0; while [ -L "$p" ] && [ $((n += 1)) -le 40 ]; do to=$(readlink "$p"; echo .); to=${to%??}
  case $to in /*) p=$to ;; *) p=${p%/*}/$to ;; esac; done; draft=${p%/*}/$draft; }
)sh";

const char* script_of(use_path::action does) {
  switch (does) {
  case use_path::action::read:
    return R"sh(exists; [ -e "$p" ] || no 2; [ ! -d "$p" ] || no 21; [ ! -p "$p" ] || no 29; [ -r "$p" ] || no 13
echo 0; tail -c +$((offset + 1)) "$p" | head -c $most | base64 | tr -d '\n'; echo .; facts "$p")sh";
  case use_path::action::write:
    return R"sh(trap 'rm -f "$piece"' EXIT; target; case $p in */) no 21 ;; esac; [ ! -d "$p" ] || no 21; [ ! -p "$p" ] || no 6
if [ -e "$p" ]; then [ -w "$p" ] || no 13; else blocked "$p"; [ -w "$up/" ] || no 13; mkdir -p "${p%/*}/"; fi
if [ -e "$p" ] && { [ ! -f "$p" ] || [ ! -w "${p%/*}/" ]; }; then
  [ $offset != 0 ] || : >"$p"; cat "$piece" >>"$p"; no 0
fi
[ $offset = 0 ] || [ -e "$draft" ] || no 2
cat "$piece" >>"$draft" || { rm -f "$draft"; no 28; }; $is_last || no 0
[ ! -e "$p" ] || chmod "$(stat -c %a "$p")" "$draft"; [ $mode = 0 ] || chmod $mode "$draft"
if [ -e "$p" ] && [ "$(stat -c '%h %u' "$p")" != "1 $(stat -c %u "$draft")" ] || ! mv -f "$draft" "$p" 2>/dev/null
then cat "$draft" >"$p"; rm -f "$draft"; fi; echo 0)sh";
  case use_path::action::drop_draft:
    return R"sh(target; rm -f "$draft"; echo 0)sh";
  case use_path::action::describe:
    return R"sh(exists; echo 0 .; facts "$p")sh";
  case use_path::action::list:
    return R"sh(exists; [ -d "$p" ] || no 20; [ -r "$p" ] || no 13; echo 0 .
for each in "$p"/* "$p"/.[!.]* "$p"/..?*; do if [ -e "$each" ] || [ -L "$each" ]; then facts "$each"; fi; done)sh";
  case use_path::action::make_folder:
    return R"sh([ ! -d "$p" ] || no 0; [ ! -e "$p" ] || no 17; blocked "$p"; [ -w "$up/" ] || no 13; mkdir -p "$p"; echo 0)sh";
  case use_path::action::remove:
    break;
  }
  return R"sh(while [ "$p" != / ] && [ "${p%/}" != "$p" ]; do p=${p%/}; done; exists
if [ -d "$p" ] && [ ! -L "$p" ]; then real=$(cd -P "$p" && pwd -P) || no 13; case $(pwd -P)/ in "${real%/}"/*) no 22 ;; esac; fi
rm -rf "$p" 2>/dev/null || no 13; echo 0)sh";
}

std::string decoded_before_dot(const std::string& word) {
  return shell_channel::decode(word.substr(0, word.rfind('.')));
}

} // namespace

sandbox_reply perform(const shell_channel& shell, const use_path& call) {
  const auto refusal = [&](int number) {
    return fail_as(number, fmt::format("{}: {}", call.path.substr(0, PATH_MAX),
                                       reason(number)));
  };
  if (!call.user.empty())
    return no_other_users();
  if (call.path.empty() || call.path.size() > PATH_MAX ||
      call.path.find('\0') != std::string::npos)
    return refusal(call.path.size() > PATH_MAX ? ENAMETOOLONG : EINVAL);
  const auto piece = fmt::format("\"$own/piece-{}\"", call.draft);
  std::string script;
  if (call.does == use_path::action::write)
    shell.upload(script, piece, call.data);
  std::istringstream printed{shell.run(
      fmt::format("{}p={}; piece={}; draft={}; offset={}; most={}; is_last={}; "
                  "mode={:o}{}{}",
                  script, shell_quoted(real_path_of(shell, call.path)), piece,
                  name_of_draft(call), call.offset, largest_piece, call.is_last,
                  call.mode & 0777U, path_functions, script_of(call.does)))};
  int number = 0;
  if (!(printed >> number))
    return fail("the sandbox did not say what became of " + call.path);
  if (number != 0)
    return refusal(number);
  path_report made;
  std::string word;
  if (printed >> word)
    made.data = decoded_before_dot(word);
  for (path_facts next; printed >> next.is_link >> std::hex >> next.mode >>
                        std::dec >> next.size >> next.modified >> next.inode >>
                        word;) {
    next.name = decoded_before_dot(word);
    next.modified *= 1'000'000'000;
    made.entries.push_back(next);
  }
  std::ranges::sort(made.entries, {}, &path_facts::name);
  return made;
}

} // namespace troupe::core::by_shell
