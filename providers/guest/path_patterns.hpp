#pragma once

// The patterns of `.gitignore` files and of the search tools, as regular
// expressions. The guest and the shell adapter share these.

#include <memory>
#include <optional>
#include <vector>

#include <re2/re2.h>
#include <re2/set.h>

#include "providers/guest/file_lines.hpp"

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

/// Translates a pattern of gitignore(5). `{a,b}` is a choice if `has_braces`.
inline std::string regex_of_glob(std::string_view glob, bool has_braces) {
  std::string made;
  int open_braces = 0;
  for (char before = '/'; !glob.empty();) {
    const bool starts_a_name =
        before == '/' || (open_braces > 0 && (before == '{' || before == ','));
    if (starts_a_name && (glob == "**" || glob.starts_with("**/"))) {
      made += glob == "**" ? ".+" : "(?:.*/)?";
      glob.remove_prefix(std::min<std::size_t>(3, glob.size()));
      continue;
    }
    before = glob.front();
    glob.remove_prefix(1);
    if (before == '*' || before == '?') {
      made += before == '*' ? "[^/]*" : "[^/]";
    } else if (const auto set =
                   before == '[' ? take_brackets(glob) : std::nullopt) {
      made += *set;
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

/// The rules of one `.gitignore`.
class ignore_rules {
public:
  explicit ignore_rules(std::string_view text) {
    if (text.starts_with(utf8_mark))
      text.remove_prefix(utf8_mark.size());
    while (!text.empty())
      add(take_line(text));
    if (rules_.empty() || !set_->Compile())
      rules_.clear();
  }

  /// Whether the rules ignore a path, given from their own folder. Returns
  /// nothing if no rule speaks of it.
  std::optional<bool> ignores(std::string_view path, bool is_folder) const {
    std::vector<int> matched;
    if (rules_.empty() || !set_->Match(path, &matched))
      return std::nullopt;
    std::ranges::sort(matched, std::greater{});
    for (const int index : matched)
      if (const auto& last = rules_[static_cast<std::size_t>(index)];
          is_folder || !last.needs_a_folder)
        return !last.is_negated;
    return std::nullopt;
  }

private:
  struct rule {
    bool is_negated = false;
    bool needs_a_folder = false;
  };

  void add(std::string_view line) {
    while (line.ends_with(' ') && !line.ends_with("\\ "))
      line.remove_suffix(1);
    if (line.starts_with('#'))
      return;
    const rule made{line.starts_with('!'), line.ends_with('/')};
    line.remove_prefix(made.is_negated ? 1 : 0);
    line.remove_suffix(made.needs_a_folder ? 1 : 0);
    const bool is_anchored = line.find('/') != line.npos;
    line.remove_prefix(line.starts_with('/') ? 1 : 0);
    if (!line.empty() &&
        set_->Add((is_anchored ? "" : "(?:.*/)?") + regex_of_glob(line, false),
                  nullptr) >= 0)
      rules_.push_back(made);
  }

  std::unique_ptr<RE2::Set> set_ =
      std::make_unique<RE2::Set>(options_for_paths(), RE2::ANCHOR_BOTH);
  std::vector<rule> rules_;
};

} // namespace troupe::core::guest
