#pragma once

// The patterns of `.gitignore` files and of the search tools, as regular
// expressions. The guest and the host share these.

#include <algorithm>
#include <optional>
#include <string>

#include <re2/re2.h>

namespace troupe::core::guest {

/// A path is bytes, and may hold a line end.
inline RE2::Options options_for_paths() {
  RE2::Options options{RE2::Latin1};
  options.set_log_errors(false);
  options.set_dot_nl(true);
  return options;
}

/// Takes a bracket expression, less its `[`, off `glob`. Returns nothing if the
/// expression is not closed.
inline std::optional<std::string> take_brackets(std::string_view& glob) {
  const bool is_negated = glob.starts_with('!') || glob.starts_with('^');
  std::string made = is_negated ? "[^/" : "[";
  const std::size_t first = is_negated ? 1 : 0;
  for (auto at = first; at < glob.size(); ++at) {
    if (glob[at] == ']' && at > first) {
      glob.remove_prefix(at + 1);
      return made + "]";
    }
    const auto class_end =
        glob.substr(at).starts_with("[:") ? glob.find(":]", at) : glob.npos;
    if (class_end != glob.npos) {
      made += glob.substr(at, class_end + 2 - at);
      at = class_end + 1;
    } else if (glob[at] == '-') {
      made += '-';
    } else {
      at += glob[at] == '\\' && at + 1 < glob.size() ? 1 : 0;
      made += RE2::QuoteMeta(std::string(1, glob[at]));
    }
  }
  return std::nullopt;
}

enum class glob_syntax : std::uint8_t {
  /// That of gitignore(5), in which an open `[` or a last `\` matches nothing.
  git,
  /// Those two stand for themselves, and `{a,b}` is a choice.
  search,
};

inline std::string regex_of_glob(std::string_view glob, glob_syntax syntax) {
  const bool has_braces = syntax == glob_syntax::search;
  std::string made;
  int open_braces = 0;
  for (char before = '/'; !glob.empty();) {
    const bool starts_a_name =
        before == '/' || (open_braces > 0 && (before == '{' || before == ','));
    const auto stars = std::min(glob.find_first_not_of('*'), glob.size());
    if (const auto rest = glob.substr(stars);
        starts_a_name && stars > 1 && (rest.empty() || rest.front() == '/')) {
      made += rest.empty() ? ".+" : "(?:.*/)?";
      glob = rest.substr(rest.empty() ? 0 : 1);
      continue;
    }
    before = glob.front();
    glob.remove_prefix(1);
    if (before == '?' && syntax == glob_syntax::search) {
      // One character, which in UTF-8 has up to four bytes.
      made += R"([^/\x80-\xBF][\x80-\xBF]{0,3})";
    } else if (before == '*' || before == '?') {
      made += before == '*' ? "[^/]*" : "[^/]";
    } else if (const auto set =
                   before == '[' ? take_brackets(glob) : std::nullopt) {
      made += *set;
    } else if (syntax == glob_syntax::git &&
               (before == '[' || (before == '\\' && glob.empty()))) {
      return R"([^\x00-\xFF])";
    } else if (before == '{' && has_braces && glob.find('}') != glob.npos) {
      made += "(?:";
      ++open_braces;
    } else if (open_braces > 0 && (before == ',' || before == '}')) {
      made += before == ',' ? '|' : ')';
      open_braces -= before == '}' ? 1 : 0;
    } else {
      if (before == '\\' && !glob.empty()) {
        before = glob.front();
        glob.remove_prefix(1);
      }
      made += RE2::QuoteMeta(std::string(1, before));
    }
  }
  return made;
}

} // namespace troupe::core::guest
