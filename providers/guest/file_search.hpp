#pragma once

// What `search_files` finds, apart from how files are read. The guest and the
// shell adapter share this, so that both answer alike.

#include <functional>

#include "messages/values/sandbox_calls.hpp"
#include "providers/guest/ignore_file.hpp"
#include "providers/guest/prefix_mapping.hpp"

namespace troupe::core::guest {

/// The files that a search walks. A path is from the workspace's root. That of
/// a folder ends in a slash, unless it is empty.
class searched_tree {
public:
  using entries = std::vector<std::pair<std::string, entry_kind>>;

  virtual ~searched_tree() = default;
  virtual entries entries_in(const std::string& folder) = 0;

  /// The text lasts until the next call. It is empty if there is no such file.
  virtual std::string_view text_of(const std::string& file) = 0;
};

inline tl::unexpected<error> search_took_too_long() {
  return fail("the search ran out of time; narrow its path or its glob");
}

inline constexpr const char* git_index = ".git/index";

/// The paths in an index of gitformat-index(5), which are in byte order. Stops
/// at an entry that is cut short, or whose hash is not SHA-1.
inline std::vector<std::string> paths_in_index(std::string_view index) {
  std::vector<std::string> paths;
  if (index.size() < 12 || !index.starts_with("DIRC"))
    return paths;
  const auto number = [&](std::size_t from, std::size_t size) {
    std::size_t made = 0;
    for (const char next : index.substr(from, size))
      made = made * 256 + static_cast<unsigned char>(next);
    return made;
  };
  const bool shares_prefixes = number(4, 4) == 4;
  const auto count = number(8, 4);
  std::string path;
  for (std::size_t at = 12; paths.size() < count && at + 64 < index.size();) {
    const auto flags = number(at + 60, 2);
    auto name = at + ((flags & 0x4000U) != 0 ? 64U : 62U);
    auto dropped = path.size();
    if (shares_prefixes) {
      dropped = number(name, 1) % 128;
      while (number(name++, 1) >= 128)
        dropped = (dropped + 1) * 128 + number(name, 1) % 128;
    }
    const auto end = index.find('\0', name);
    if (end == index.npos || dropped > path.size())
      break;
    path.erase(path.size() - dropped).append(index.substr(name, end - name));
    if (std::min<std::size_t>(path.size(), 0xFFF) != (flags & 0xFFFU))
      break;
    paths.push_back(path);
    at = shares_prefixes ? end + 1 : at + (end - at + 8) / 8 * 8;
  }
  return paths;
}

/// Carries out one `search_files`.
class file_search {
public:
  /// Returns false to end the walk.
  using visitor = std::function<bool(const std::string& file)>;

  explicit file_search(const search_files& call) : call_(call) {}

  /// Compiles the patterns, which the other methods need.
  result<void> prepare() {
    if (call_.pattern) {
      lines_.emplace("(?m)" + *call_.pattern, options_for_lines());
      if (!lines_->ok())
        return fail(
            "the pattern is not valid (" +
            shown_line(RE2{*call_.pattern, RE2::Quiet}.error()) +
            "); the syntax is RE2's, with no lookaround or backreferences");
    }
    std::string_view glob = call_.glob;
    excludes_ = call_.pattern && glob.starts_with('!');
    glob = without_prefix(glob.substr(excludes_ ? 1 : 0));
    if (glob.starts_with('/') || glob.starts_with("../"))
      return outside(call_.glob);
    const bool at_any_depth = call_.pattern && glob.find('/') == glob.npos;
    while (glob.starts_with("./"))
      glob.remove_prefix(2);
    if (glob.empty())
      return {};
    if (!call_.pattern) {
      const auto literal = glob.substr(0, glob.find_first_of("*?[{\\"));
      only_beneath_ = literal.substr(0, literal.rfind('/') + 1);
    }
    // A glob that names a folder stands for all that is in it.
    const auto* beneath = glob.ends_with('/')                     ? ".+"
                          : glob.find_first_of("*?") == glob.npos ? "(?:/.+)?"
                                                                  : "";
    names_.emplace((at_any_depth ? "(?:.*/)?" : "") +
                       regex_of_glob(glob, glob_syntax::search) + beneath,
                   options_for_paths());
    if (!names_->ok())
      return fail("the glob is not valid: " + shown_line(call_.glob));
    return {};
  }

  RE2::Options options_for_lines() const {
    RE2::Options options{RE2::Quiet};
    options.set_never_nl(true);
    options.set_never_capture(true);
    options.set_case_sensitive(!call_.ignores_case);
    return options;
  }

  /// Visits the chosen files beneath `start`, in the order of their names. The
  /// folder itself is searched even if git ignores it.
  void walk(searched_tree& tree, const std::string& start,
            const visitor& visit) {
    start_ = start;
    rules_.emplace_back(0, ignore_file{tree.text_of(".git/info/exclude")});
    for (std::size_t end = 0; end < start.size();
         end = start.find('/', end) + 1)
      rules_.emplace_back(
          end, ignore_file{tree.text_of(start.substr(0, end) + ".gitignore")});
    walk_folder(tree, start, visit);
  }

  /// Adds a line to the results. Returns false once they are full.
  bool add(std::string line) {
    bytes_ += line.size() + 1;
    if (bytes_ > call_.max_bytes)
      found.left_out = 1;
    else
      found.names.push_back(std::move(line));
    return found.left_out == 0;
  }

  /// Adds a file's matching lines, unless the file is binary. Returns false
  /// once the results are full.
  bool search(const std::string& file, std::string_view text) {
    if (!lines_ || is_binary(text.substr(0, 1024 * 1024)))
      return true;
    if (text.starts_with(utf8_mark))
      text.remove_prefix(utf8_mark.size());
    std::string bare;
    if (may_need_line_end_ && text.find('\r') != text.npos)
      text = bare = with_bare_line_ends(text);
    place shown{file, text};
    for (std::size_t from = 0; from < text.size();) {
      re2::StringPiece match;
      if (!lines_->Match(text, from, text.size(), RE2::UNANCHORED, &match, 1))
        break;
      const auto at = static_cast<std::size_t>(match.data() - text.data());
      const auto line = start_of_line(text, at);
      if (line == text.size())
        break;
      if (!show_context(shown, line) || !show_line(shown, ':', at - line))
        return false;
      shown.lines_owed = call_.context;
      from = shown.at;
    }
    for (; shown.lines_owed > 0 && shown.at < text.size(); --shown.lines_owed)
      if (!show_line(shown, '-'))
        return false;
    return true;
  }

  listing found;

private:
  /// How far the results have got in one file.
  struct place {
    const std::string& file;
    std::string_view text;
    std::size_t at = 0;
    std::size_t lines_before = 0;
    std::size_t lines_owed = 0; ///< The context after the last match.
  };

  bool show_line(place& in, char mark, std::size_t focus = 0) {
    auto rest = in.text.substr(in.at);
    const auto line = take_line(rest);
    in.at = in.text.size() - rest.size();
    return add(in.file + mark + std::to_string(++in.lines_before) + mark +
               shown_line(line, focus));
  }

  /// Shows or skips each line before the one that starts at `match`.
  bool show_context(place& in, std::size_t match) {
    for (; in.lines_owed > 0 && in.at < match; --in.lines_owed)
      if (!show_line(in, '-'))
        return false;
    auto first = match;
    for (std::size_t line = 0; line < call_.context && first > in.at; ++line)
      first = start_of_line(in.text, first - 1);
    if (call_.context > 0 && !found.names.empty() &&
        (first > in.at || in.at == 0) && !add("--"))
      return false;
    in.lines_before += count_line_ends(in.text.substr(in.at, first - in.at));
    for (in.at = first; in.at < match;)
      if (!show_line(in, '-'))
        return false;
    return true;
  }

  bool is_ignored(std::string_view path, bool is_folder) const {
    for (auto each = rules_.rbegin(); each != rules_.rend(); ++each)
      if (const auto said =
              each->second.ignores(path.substr(each->first), is_folder))
        return *said;
    return false;
  }

  /// Whether git tracks this file, or any file beneath this folder.
  bool is_tracked(searched_tree& tree, const std::string& path,
                  bool is_folder) {
    if (!tracked_)
      tracked_ = paths_in_index(tree.text_of(git_index));
    const auto wanted = is_folder ? path + "/" : path;
    const auto next = std::ranges::lower_bound(*tracked_, wanted);
    return next != tracked_->end() &&
           (is_folder ? next->starts_with(wanted) : *next == wanted);
  }

  /// A glob may be written from the root, or from the folder that is searched.
  bool is_chosen(std::string_view file) const {
    return !names_ ||
           excludes_ != (RE2::FullMatch(file, *names_) ||
                         (!start_.empty() &&
                          RE2::FullMatch(file.substr(start_.size()), *names_)));
  }

  bool walk_folder(searched_tree& tree, const std::string& folder,
                   const visitor& visit, bool is_in_ignored = false) {
    if (!folder.starts_with(only_beneath_) &&
        !only_beneath_.starts_with(folder))
      return true;
    auto entries = tree.entries_in(folder);
    std::ranges::sort(entries);
    const bool has_rules = std::ranges::binary_search(
        entries, std::pair{std::string{".gitignore"}, entry_kind::file});
    if (has_rules)
      rules_.emplace_back(folder.size(),
                          ignore_file{tree.text_of(folder + ".gitignore")});
    for (const auto& [name, kind] : entries) {
      const auto path = folder + name;
      const bool is_folder = kind == entry_kind::folder;
      if (name == ".git" || (kind == entry_kind::link && call_.pattern))
        continue;
      const bool ignored = is_in_ignored || is_ignored(path, is_folder);
      if (ignored && !is_tracked(tree, path, is_folder))
        continue;
      if (is_folder ? !walk_folder(tree, path + "/", visit, ignored)
                    : is_chosen(path) && !visit(path))
        return false;
    }
    if (has_rules)
      rules_.pop_back();
    return true;
  }

  const search_files& call_;
  std::optional<RE2> lines_;
  std::optional<RE2> names_;
  bool may_need_line_end_ =
      call_.pattern && call_.pattern->find('$') != std::string::npos;
  bool excludes_ = false;
  std::string only_beneath_;
  std::string start_;
  /// The rules in force, outermost first, each with its folder's length.
  std::vector<std::pair<std::size_t, ignore_file>> rules_;
  /// Read when the walk first meets something that a rule ignores.
  std::optional<std::vector<std::string>> tracked_;
  std::size_t bytes_ = 0;
};

} // namespace troupe::core::guest
