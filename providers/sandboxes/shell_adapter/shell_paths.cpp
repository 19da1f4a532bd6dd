#include "providers/sandboxes/shell_adapter/shell_paths.hpp"

#include <sstream>

#include <fmt/format.h>

#include "providers/guest/prefix_mapping.hpp"

namespace troupe::core::by_shell {
namespace {

[[noreturn]] void refuse(tl::unexpected<error> why) {
  throw shell_channel::failure{std::move(why.value())};
}

} // namespace

std::optional<resolved_path> locate(const shell_channel& shell,
                                    const std::string& written) {
  if (written.find('\0') != std::string::npos)
    refuse(fail("a path cannot hold a NUL byte"));
  const auto relative = std::string{guest::without_prefix(written)};
  std::istringstream report{shell.run(fmt::format(
      R"sh(p={}; rest=
until [ -e "$p" ] || [ -L "$p" ] || [ -z "$p" ]; do rest=/${{p##*/}}$rest; p=${{p%/*}}; done
real=$(readlink -f "${{p:-/}}") || real=/; p=$real$rest
printf %s "$p" | base64 | tr -d '\n'
if [ -f "$p" ]; then echo " file $(wc -c <"$p") $(stat -c %h "$p") $(md5sum <"$p" | cut -c1-15)"
elif [ -d "$p" ]; then echo " folder"; elif [ -e "$p" ] || [ -L "$p" ]; then echo " other"; else echo " none"; fi)sh",
      shell_quoted(relative.starts_with('/') ? relative : "./" + relative)))};
  resolved_path found;
  report >> found.path >> found.kind >> found.size >> found.names >> std::hex >>
      found.version;
  found.path = shell_channel::decode(found.path);
  if (!(found.path + "/").starts_with(shell.workspace() + "/") ||
      (found.path + "/").find("/../") != std::string::npos)
    return std::nullopt;
  found.path.erase(0, shell.workspace().size() + 1);
  return found;
}

resolved_path inspect(const shell_channel& shell, const std::string& written) {
  auto found = locate(shell, written);
  if (!found)
    refuse(guest::outside(written));
  return std::move(*found);
}

resolved_path regular_file(const shell_channel& shell,
                           const std::string& written) {
  auto found = inspect(shell, written);
  if (found.kind != "file")
    refuse(fail(written + (found.kind == "none" ? ": No such file or directory"
                           : found.kind == "folder"
                               ? " is a folder; use list_files"
                               : " is not a regular file")));
  return found;
}

std::string found_by(const shell_channel& shell, const std::string& selection,
                     const std::string& file) {
  constexpr std::size_t at_first = 256 * 1024;
  auto found = shell.bytes_of(
      fmt::format("find {0} >{1}; head -c {2} {1}", selection, file, at_first));
  if (found.size() == at_first)
    found += shell.download(file, at_first, 2 * largest_payload);
  return found;
}

std::string kept_folder_of(const shell_channel& shell) {
  return shell.own_folder() + std::string{kept_prefix};
}

std::optional<resolved_path> kept_file(const shell_channel& shell,
                                       const std::string& written) {
  if (!guest::is_at_or_beneath(written, kept_prefix))
    return std::nullopt;
  const auto name = written.substr(kept_prefix.size());
  if (name.find_first_not_of("0123456789.tx", 1) != name.npos)
    refuse(fail(written + ": No such file or directory"));
  resolved_path found{.path = written, .kind = "file"};
  found.elsewhere = kept_folder_of(shell) + name;
  std::istringstream size{
      shell.run(fmt::format("[ ! -f {0} ] || wc -c <{0}", found.word()))};
  if (!(size >> found.size))
    refuse(fail(written + ": No such file or directory"));
  return found;
}

} // namespace troupe::core::by_shell
