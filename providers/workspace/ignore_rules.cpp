#include "providers/workspace/ignore_rules.hpp"

#include <sstream>

#include "providers/io/host_files.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

/// Reads only a regular file: git follows no link here, and a pipe would block.
std::string lines_in(const fs::path& file) {
  std::error_code ignored;
  return fs::is_regular_file(fs::symlink_status(file, ignored))
             ? read_text(file, 16U << 20U).value_or("") + "\n"
             : "";
}

} // namespace

const std::vector<ignore_rules::rule>&
ignore_rules::rules_in(const std::string& folder) {
  const auto [known, is_new] = by_folder_.try_emplace(folder);
  if (!is_new)
    return known->second;
  std::istringstream lines{
      (folder.empty() ? lines_in(root_ / ".git/info/exclude") : "") +
      lines_in(root_ / folder / ".gitignore")};
  for (std::string line; std::getline(lines, line);) {
    while (line.ends_with('\r') ||
           (line.ends_with(' ') && !line.ends_with("\\ ")))
      line.pop_back();
    const bool negated = line.starts_with('!');
    const bool only_folders = line.ends_with('/');
    if (line.starts_with('#') || line.size() <= (negated ? 1U : 0U))
      continue;
    line = line.substr(negated ? 1 : 0, line.size() - (negated ? 1 : 0) -
                                            (only_folders ? 1 : 0));
    // A slash anywhere else ties the pattern to this folder.
    line.insert(0, line.find('/') == std::string::npos ? "**/" : "./");
    known->second.push_back({guest::glob{line, guest::glob::dot_files::matched},
                             negated, only_folders});
  }
  return known->second;
}

bool ignore_rules::name(const std::string& path, bool is_folder) {
  // The deepest file decides, and in it the last line.
  for (auto start = path.size(); start > 0;) {
    start = start == 1 ? 0 : path.rfind('/', start - 2) + 1;
    const auto& rules = rules_in(path.substr(0, start));
    for (auto next = rules.rbegin(); next != rules.rend(); ++next)
      if ((is_folder || !next->only_folders) &&
          next->pattern.matches(std::string_view{path}.substr(start)))
        return !next->negated;
  }
  return false;
}

bool ignore_rules::cover(const std::string& path, bool is_folder) {
  for (auto end = path.find('/'); end != std::string::npos;
       end = path.find('/', end + 1))
    if (name(path.substr(0, end), true))
      return true;
  return name(path, is_folder);
}

} // namespace troupe::core
