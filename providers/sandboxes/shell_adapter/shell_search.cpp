// How the shell adapter searches. A sandbox's own grep has another syntax, so
// it only picks out the files that may match, and the host searches those.

#include <chrono>
#include <map>

#include <fmt/format.h>
#include <re2/filtered_re2.h>

#include "providers/guest/file_search.hpp"
#include "providers/guest/split.hpp"
#include "providers/sandboxes/shell_adapter/shell_calls.hpp"
#include "providers/sandboxes/shell_adapter/shell_paths.hpp"
#include "providers/sandboxes/shell_adapter/shell_scripts.hpp"

namespace troupe::core::by_shell {
namespace {

/// A sandbox's folders, listed all at once.
class listed_tree final : public guest::searched_tree {
public:
  explicit listed_tree(const shell_channel& shell) : shell_(shell) {}

  /// Adds what `find -print0` printed.
  void add(std::string_view printed, entry_kind kind) {
    for (const auto& found : guest::split_at('\0', printed)) {
      std::string_view path = found;
      path.remove_prefix(std::min<std::size_t>(2, path.size()));
      for (auto is = kind; !path.empty(); is = entry_kind::folder) {
        const auto name = path.rfind('/') + 1;
        if (!folders_[std::string{path.substr(0, name)}]
                 .emplace(path.substr(name), is)
                 .second)
          break;
        path = path.substr(0, std::max<std::size_t>(name, 1) - 1);
      }
    }
  }

  entries entries_in(const std::string& folder) override {
    const auto& found = folders_[folder];
    return {found.begin(), found.end()};
  }

  std::string_view text_of(const std::string& file) override {
    return text_ = shell_.bytes_of(fmt::format(
               "{{ [ ! -f {0} ] || [ -L {0} ] || head -c 500000 {0}; }}",
               shell_quoted("./" + file)));
  }

private:
  const shell_channel& shell_;
  std::map<std::string, std::map<std::string, entry_kind>> folders_;
  std::string text_;
};

/// Returns the options with which grep lists every file that may match, and few
/// others.
std::string grep_options(const std::string& pattern,
                         const RE2::Options& options) {
  re2::FilteredRE2 filter{2};
  int index = 0;
  std::vector<std::string> words;
  std::vector<int> match_anyway;
  if (filter.Add(pattern, options, &index) == RE2::NoError) {
    filter.Compile(&words);
    filter.AllPotentials({}, &match_anyway);
  }
  // RE2 gives the words in lower case, which grep undoes only for ASCII.
  const auto is_plain = [](const std::string& word) {
    return std::ranges::all_of(
        word, [](unsigned char next) { return next >= ' ' && next < 0x7F; });
  };
  if (words.empty() || words.size() > 200 || !match_anyway.empty() ||
      !std::ranges::all_of(words, is_plain))
    return "-e ''";
  std::string made = "-i -F";
  for (const auto& word : words)
    made += " -e " + shell_quoted(word.substr(0, 40));
  return made;
}

/// Searches files a batch at a time, to save round trips.
class batched_search {
public:
  batched_search(const shell_channel& shell, request_id id,
                 const search_files& call, guest::file_search& search)
      : shell_(shell), id_(id), search_(search),
        options_(grep_options(call.pattern.value_or(""),
                              search.options_for_lines())),
        deadline_(clock::now() +
                  std::chrono::milliseconds{call.time_limit_ms}) {}

  /// This and `flush` return false once the results are full.
  bool add(const std::string& file) {
    words_ += " " + shell_quoted("./" + file);
    return words_.size() < 20'000 || flush();
  }

  bool flush() {
    if (words_.empty())
      return true;
    // Each file that may match is packed as its size and its name, and then its
    // bytes. One with a NUL near its start is binary, and is not fetched.
    const auto size = shell_.run(fmt::format(
        R"sh(set +e; d={0}; [ ! -e "$d/stop" ] || {{ echo stop; exit; }}
export LC_ALL=C; set --{1}; : >"$d/pack"
grep -l {2} -- "$@" 2>/dev/null | while IFS= read -r file; do
  head -c {3} "$file" >"$d/one" 2>/dev/null || continue
  [ $(head -c 8000 "$d/one" | tr -cd '\000' | wc -c) = 0 ] || continue
  printf '%s %s\n' $(wc -c <"$d/one") "$file"; cat "$d/one"
done >>"$d/pack"; wc -c <"$d/pack")sh",
        folder_of(id_), std::exchange(words_, {}), options_, largest_payload));
    if (size.starts_with("stop"))
      throw shell_channel::failure{{fault::cancelled, "cancelled"}};
    return search_pack(std::strtoull(size.c_str(), nullptr, 10));
  }

private:
  using clock = std::chrono::steady_clock;

  bool search_pack(std::uint64_t size) {
    std::string held;
    std::uint64_t fetched = 0;
    const auto fetch_more = [&] {
      if (clock::now() > deadline_)
        throw shell_channel::failure{guest::search_took_too_long().value()};
      const auto more =
          shell_.download(folder_of(id_) + "/pack", fetched,
                          std::min<std::uint64_t>(size - fetched, 768 * 1024));
      fetched += more.size();
      held += more;
      return !more.empty();
    };
    while (fetch_more()) {
      std::size_t at = 0;
      for (std::size_t end = 0; (end = held.find('\n', at)) != held.npos;) {
        const auto heading = held.substr(at, end - at);
        const auto length = std::strtoull(heading.c_str(), nullptr, 10);
        const auto name = heading.find("./");
        if (name == heading.npos || length > largest_payload)
          throw shell_channel::failure{
              {.message = "the sandbox's shell does not answer as expected"}};
        if (held.size() - end - 1 < length)
          break;
        if (!search_.search(heading.substr(name + 2),
                            std::string_view{held}.substr(end + 1, length)))
          return false;
        at = end + 1 + length;
      }
      held.erase(0, at);
    }
    return true;
  }

  const shell_channel& shell_;
  request_id id_;
  guest::file_search& search_;
  std::string options_;
  clock::time_point deadline_;
  std::string words_;
};

void search_folder(const shell_channel& shell, request_id id,
                   const search_files& call, const resolved_path& folder,
                   guest::file_search& search) {
  shell.run("mkdir -p " + folder_of(id));
  listed_tree tree{shell};
  const auto list = [&](char type) {
    return found_by(shell,
                    fmt::format("{} -mindepth 1 -name .git -prune -o -type d ! "
                                "-perm -500 -prune -o -type {} -print0",
                                folder.path.empty() ? "." : folder.word(),
                                type),
                    folder_of(id) + "/found");
  };
  tree.add(list('f'), entry_kind::file);
  const auto start = folder.path.empty() ? "" : folder.path + "/";
  if (call.pattern) {
    batched_search batch{shell, id, call, search};
    search.walk(tree, start, [&](const auto& file) { return batch.add(file); });
    batch.flush();
  } else {
    tree.add(list('l'), entry_kind::link);
    search.walk(tree, start,
                [&](const auto& file) { return search.add(file); });
  }
  shell.run("rm -rf " + folder_of(id));
}

} // namespace

sandbox_reply perform(const shell_channel& shell, request_id id,
                      const search_files& call) {
  auto inside = call;
  if (guest::is_at_or_beneath(call.glob, shell.workspace()))
    inside.glob = "." + call.glob.substr(shell.workspace().size());
  guest::file_search search{inside};
  if (const auto prepared = search.prepare(); !prepared)
    return fail(prepared.error());
  const auto kept = kept_file(shell, call.path);
  const auto target = kept ? *kept : inspect(shell, call.path);
  if (target.kind == "folder") {
    search_folder(shell, id, inside, target, search);
  } else if (target.kind == "file") {
    const auto content =
        shell.download(target.word(), 0,
                       std::min<std::uint64_t>(target.size, largest_payload));
    if (guest::is_binary(std::string_view{content}.substr(0, 1024 * 1024)))
      return fail(call.path + " is binary or UTF-16, so it was not searched");
    search.search(target.path, content);
  } else {
    return fail(call.path + (target.kind == "none"
                                 ? ": No such file or directory"
                                 : " is not a regular file"));
  }
  return std::move(search.found);
}

} // namespace troupe::core::by_shell
