#pragma once

#include <memory>
#include <vector>

#include <re2/set.h>

#include "providers/guest/file_lines.hpp"
#include "providers/guest/path_patterns.hpp"

namespace troupe::core::guest {

/// The rules of one `.gitignore`, for searches, seeding, `diff` and merges. A
/// rule is bytes, like the names that it matches.
class ignore_file {
public:
  explicit ignore_file(std::string_view text) {
    if (text.starts_with(utf8_mark))
      text.remove_prefix(utf8_mark.size());
    while (!text.empty())
      add(take_line(text));
    is_too_large_ = !rules_.empty() && !set_->Compile();
  }

  /// If so, the file ignores nothing.
  bool is_too_large() const { return is_too_large_; }

  /// Whether the rules ignore a path, given from their own folder. Returns
  /// nothing if no rule speaks of it.
  std::optional<bool> ignores(std::string_view path, bool is_folder) const {
    std::vector<int> matched;
    if (rules_.empty() || is_too_large_ || !set_->Match(path, &matched))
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

  /// Drops the spaces at the end that no backslash protects.
  static std::string_view without_end_spaces(std::string_view line) {
    std::size_t kept = 0;
    for (std::size_t at = 0; at < line.size(); ++at)
      if (line[at] != ' ')
        kept = (line[at] == '\\' ? ++at : at) + 1;
    return line.substr(0, kept);
  }

  void add(std::string_view line) {
    line = without_end_spaces(line.substr(0, line.find('\0')));
    if (line.starts_with('#'))
      return;
    const rule made{line.starts_with('!'), line.ends_with('/')};
    line.remove_prefix(made.is_negated ? 1 : 0);
    line.remove_suffix(made.needs_a_folder ? 1 : 0);
    // A slash anywhere else ties the pattern to its file's folder.
    const auto* depth = line.find('/') == line.npos ? "(?:.*/)?" : "";
    line.remove_prefix(line.starts_with('/') ? 1 : 0);
    if (line.empty())
      return;
    if (!set_) {
      auto options = options_for_paths();
      options.set_max_mem(std::int64_t{256} << 20U);
      set_ = std::make_unique<RE2::Set>(options, RE2::ANCHOR_BOTH);
    }
    if (set_->Add(depth + regex_of_glob(line, glob_syntax::git), nullptr) >= 0)
      rules_.push_back(made);
  }

  std::unique_ptr<RE2::Set> set_;
  std::vector<rule> rules_;
  bool is_too_large_ = false;
};

} // namespace troupe::core::guest
