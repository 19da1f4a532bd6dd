// How the shell adapter reads, writes, lists and copies files.

#include <sstream>

#include <fmt/format.h>
#include <sys/stat.h>

#include "messages/text/shell_text.hpp"
#include "providers/guest/folder_listing.hpp"
#include "providers/guest/glob.hpp"
#include "providers/guest/line_window.hpp"
#include "providers/guest/stale_write.hpp"
#include "providers/guest/text_replacement.hpp"
#include "providers/guest/tree_chunks.hpp"
#include "providers/sandboxes/shell_adapter/shell_calls.hpp"
#include "providers/sandboxes/shell_adapter/shell_paths.hpp"

namespace troupe::core::by_shell {
namespace {

constexpr std::uint64_t nanoseconds = 1'000'000'000;

seen_version store(const shell_channel& shell, const resolved_path& target,
                   std::string_view content) {
  std::string script = "rm -f \"$own/draft\"\n";
  shell.upload(script, "\"$own/draft\"", content);
  // The draft is copied beside the target first, so that the last move is a
  // rename.
  const auto digest = shell.run(
      script +
      fmt::format(R"sh(p={}; mkdir -p "${{p%/*}}"; new=${{p%/*}}/.troupe-$$
trap 'rm -f "$new"' EXIT; cat "$own/draft" >"$new"
[ ! -e "$p" ] || chmod "$(stat -c %a "$p")" "$new"
mv -f "$new" "$p"; md5sum <"$own/draft" | cut -c1-15)sh",
                  target.word()));
  return {target.path, std::strtoull(digest.c_str(), nullptr, 16)};
}

/// A record is `MODE SIZE TIMES INODE|./PATH//`: no path holds two slashes in a
/// row.
std::vector<tree_entry> entries_in(const shell_channel& shell,
                                   const std::string& selection) {
  const auto records = found_by(
      shell, selection + " -exec stat -c '%f %s %Y %y %z %i|%n//' {} +");
  std::vector<tree_entry> entries;
  for (std::size_t at = 0, end = 0;
       (end = records.find("//\n", at)) != std::string::npos; at = end + 3) {
    const auto record = records.substr(at, end - at);
    const auto facts = record.substr(0, record.find("|./"));
    tree_entry entry{
        .path = record.substr(std::min(facts.size() + 3, record.size()))};
    std::uint64_t mode = 0;
    std::istringstream{facts} >> std::hex >> mode >> std::dec >> entry.size >>
        entry.modified;
    entry.mode = mode & 0777U;
    entry.modified *= nanoseconds;
    entry.touched = std::hash<std::string>{}(facts);
    if (S_ISDIR(mode) || S_ISLNK(mode))
      entry = {entry.path,
               S_ISDIR(mode) ? entry_kind::folder : entry_kind::link,
               entry.mode};
    if (S_ISLNK(mode))
      entry.target =
          shell.bytes_of("readlink -n " + shell_quoted("./" + entry.path));
    if (!entry.path.empty() && (S_ISREG(mode) || entry.is != entry_kind::file))
      entries.push_back(std::move(entry));
  }
  return entries;
}

} // namespace

sandbox_reply perform(const shell_channel& shell, const read_file& call) {
  const auto kept = kept_file(shell, call.path);
  const auto file = kept ? *kept : regular_file(shell, call.path);
  // A whole picture may be more than one script can print.
  const auto rest =
      call.skip_lines == 0
          ? shell.download(file.word(), 0, call.max_bytes + 1)
          : shell.bytes_of(fmt::format("tail -n +{} {} | head -c {}",
                                       call.skip_lines + 1, file.word(),
                                       call.max_bytes + 1));
  guest::line_window window{
      call,
      {.size = file.size, .file = {file.path, file.version}},
      call.skip_lines};
  window.take(rest);
  return std::move(window.found);
}

sandbox_reply perform(const shell_channel& shell, const write_file& call) {
  const auto target = inspect(shell, call.path);
  if (call.path.ends_with('/') ||
      (target.kind != "file" && target.kind != "none"))
    return fail(call.path + " is not a regular file");
  const auto changed_since = [&](file_version seen) {
    return target.kind == "file" && seen != target.version;
  };
  if (const auto fresh =
          guest::refuse_stale_write(call, target.path, changed_since);
      !fresh)
    return fail(fresh.error());
  if (!call.for_model || target.kind != "file")
    return file_written{store(shell, target, call.content)};
  const auto old = shell.download(
      target.word(), 0,
      std::min<std::uint64_t>(target.size, guest::judged_before_a_rewrite));
  return guest::fit_rewrite(old, call).map(
      [&](const guest::new_content& fitted) -> sandbox_answer {
        return file_written{
            store(shell, target,
                  fitted.bytes.empty() ? call.content : fitted.bytes),
            std::nullopt, guest::report_of_links(target.names) + fitted.report};
      });
}

sandbox_reply perform(const shell_channel& shell, const replace_text& call) {
  const auto file = regular_file(shell, call.path);
  if (file.size + call.new_text.size() > call.max_bytes)
    return guest::too_large_to_edit(call.path);
  const auto content = shell.download(file.word(), 0, file.size);
  return guest::text_edit{content, call}.apply().map(
      [&](const guest::new_content& edited) -> sandbox_answer {
        return file_written{
            store(shell, file, edited.bytes), file.version,
            call.for_model ? guest::report_of_links(file.names) + edited.report
                           : ""};
      });
}

sandbox_reply perform(const shell_channel& shell, const list_files& call) {
  const auto folder = inspect(shell, call.path);
  if (folder.kind != "folder")
    return fail(call.path + " is not a folder");
  std::vector<std::pair<std::string, bool>> names;
  for (const auto& entry :
       entries_in(shell, folder.word() + " -mindepth 1 -maxdepth 1"))
    names.emplace_back(entry.path.substr(entry.path.rfind('/') + 1),
                       entry.is == entry_kind::folder);
  return guest::listing_of(std::move(names), call.max_bytes);
}

sandbox_reply perform(const shell_channel& shell, const find_files& call) {
  if (guest::without_prefix(call.pattern).starts_with('/') ||
      ("/" + call.pattern).find("/../") != std::string::npos)
    return guest::outside(call.pattern);
  const guest::glob pattern{call.pattern};
  listing found;
  for (auto& entry : entries_in(shell, ". -type f"))
    if (pattern.matches(entry.path))
      found.names.push_back(std::move(entry.path));
  // Links are matched by name first, since each look at one costs a round trip.
  std::istringstream links{found_by(shell, ". -type l -print0")};
  for (std::string link; std::getline(links, link, '\0');)
    if (pattern.matches(link.erase(0, std::string_view{"./"}.size())))
      if (const auto target = locate(shell, link);
          target && target->kind == "file")
        found.names.push_back(link);
  std::sort(found.names.begin(), found.names.end());
  return found;
}

sandbox_reply perform(const shell_channel& shell, const list_tree& call) {
  if (const auto parent = call.path.substr(0, call.path.rfind('/') + 1);
      !parent.empty())
    inspect(shell, parent);
  tree_listing found{entries_in(
      shell, shell_quoted(call.path.empty() ? "." : "./" + call.path))};
  // Some `stat` programs give only whole seconds.
  if (call.settles)
    shell.run(R"sh(now() { touch "$own/tick" && stat -c %z "$own/tick"; }
first=$(now) || exit; while [ "$(now)" = "$first" ]; do sleep 0.02; done)sh");
  return found;
}

sandbox_reply perform(const shell_channel& shell, const fetch_chunks& call) {
  chunks_read read{call.chunks};
  // One round trip fetches many small files, each on a line of its own.
  for (std::size_t first = 0, last = 0; first < read.chunks.size();
       first = last) {
    std::string script;
    for (; last < read.chunks.size() && script.size() < 60'000; ++last) {
      const auto& [of, offset, length, data, failure] = read.chunks[last];
      script +=
          length == 0
              ? "echo .\n"
              : fmt::format("p={}; if [ -r \"$p\" ]; then tail -c +{} \"$p\" | "
                            "head -c {} | "
                            "base64 | tr -d '\\n'; echo .; elif [ -e \"$p\" ]; "
                            "then echo -; else echo _; fi\n",
                            shell_quoted("./" + of.path), offset + 1, length);
    }
    std::istringstream lines{shell.run(script)};
    for (auto at = first; at < last; ++at) {
      std::string line;
      if (auto& next = read.chunks[at]; lines >> line && line.ends_with('.'))
        next.data = shell_channel::decode(line.substr(0, line.size() - 1));
      else
        next.failure = line == "_" ? std::string{vanished}
                                   : next.of.path + " cannot be read";
    }
  }
  return read;
}

sandbox_reply perform(const shell_channel& shell, const store_chunks& call) {
  std::string script;
  for (const auto& [of, offset, length, data, failure] : call.chunks) {
    const auto path = "./" + of.path;
    const auto word = shell_quoted(path);
    shell.run_if_long(script);
    if (of.is == entry_kind::deleted) {
      script += fmt::format("rm -rf {}\n", word);
      continue;
    }
    if (offset == 0)
      script += fmt::format("mkdir -p {}\n",
                            shell_quoted(path.substr(0, path.rfind('/'))));
    if (of.is == entry_kind::moved) {
      script += fmt::format("mv -fT {} {} || exit\n",
                            shell_quoted("./" + of.target), word);
      continue;
    }
    if (of.is == entry_kind::folder)
      script +=
          fmt::format("mkdir -p {0}; chmod {1:o} {0}\n", word, of.mode | 0700U);
    else if (offset == 0)
      script += fmt::format("rm -f {}\n", word);
    if (of.is == entry_kind::link)
      script += fmt::format("ln -s -- {} {}\n", shell_quoted(of.target), word);
    if (of.is == entry_kind::file)
      shell.upload(script, word, data);
    // The time is set a second early, so that no later write can share both the
    // time and the size.
    if (of.is == entry_kind::file && offset + length >= of.size)
      script += fmt::format(
          "chmod {1:o} {0}; touch -d @{2} {0}\n", word, of.mode,
          std::max(of.modified / nanoseconds, std::uint64_t{1}) - 1);
  }
  shell.run(script);
  return listing{};
}

sandbox_reply perform(const shell_channel&, const host_call&) {
  return fail("this sandbox has no project folder");
}

} // namespace troupe::core::by_shell
