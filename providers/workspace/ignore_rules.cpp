#include "providers/workspace/ignore_rules.hpp"

#include <sstream>

#include <fmt/format.h>

#include "messages/text/encoding.hpp"
#include "providers/io/host_files.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

/// Drops the spaces at the end that no backslash protects.
std::string_view without_end_spaces(std::string_view line) {
  std::size_t kept = 0;
  for (std::size_t at = 0; at < line.size(); ++at)
    if (line[at] != ' ')
      kept = (line[at] == '\\' ? ++at : at) + 1;
  return line.substr(0, kept);
}

/// Whether a `[` is never closed. git then matches nothing, where `fnmatch`
/// takes the bracket as it is.
bool leaves_a_bracket_open(std::string_view name) {
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (name[at] == '\\') {
      ++at;
    } else if (name[at] == '[') {
      const auto rest = name.substr(at + 1);
      const bool is_negated = rest.starts_with('!') || rest.starts_with('^');
      at = name.find(']', at + (is_negated ? 3 : 2));
      if (at == name.npos)
        return true;
    }
  }
  return false;
}

} // namespace

/// Reads only a regular file, since a pipe would block. A rule is bytes, like
/// the names that it matches.
std::string ignore_rules::lines_in(const fs::path& file, bool follows_links) {
  std::error_code why;
  const auto found =
      follows_links ? fs::status(file, why) : fs::symlink_status(file, why);
  if (found.type() != fs::file_type::none && !fs::is_regular_file(found))
    return {};
  auto bytes = read_bytes(file, 16U << 20U);
  // PowerShell writes UTF-16. git finds no rule in that, but its author meant
  // some, and they may guard a secret.
  if (bytes && marked_encoding(*bytes) != "UTF-8")
    bytes = to_utf8(*bytes, marked_encoding(*bytes));
  if (bytes)
    return bytes->substr(bytes->starts_with("\xEF\xBB\xBF") ? 3 : 0) + "\n";
  if (!failure_)
    failure_ = error{.message = fmt::format(
                         "cannot read {}, which says what to leave out: {}",
                         file.string(), bytes.error().message)};
  return {};
}

std::optional<ignore_rules::rule>
ignore_rules::rule_from(std::string_view line) {
  line.remove_suffix(line.ends_with('\r') ? 1 : 0);
  line = without_end_spaces(line.substr(0, line.find('\0')));
  if (line.starts_with('#'))
    return std::nullopt;
  const bool negated = line.starts_with('!');
  line.remove_prefix(negated ? 1 : 0);
  const bool only_folders = line.ends_with('/');
  line.remove_suffix(only_folders ? 1 : 0);
  // A slash anywhere else ties the pattern to its file's folder.
  std::string pattern = line.find('/') == line.npos ? "**" : ".";
  line.remove_prefix(line.starts_with('/') ? 1 : 0);
  for (bool is_last = false; !is_last;) {
    const auto name = line.substr(0, line.find('/'));
    is_last = name.size() == line.size();
    line.remove_prefix(is_last ? name.size() : name.size() + 1);
    if (name.empty() || name == "." || leaves_a_bracket_open(name))
      return std::nullopt;
    const bool crosses_folders =
        name.size() > 1 && name.find_first_not_of('*') == name.npos;
    // At the end, `**` stands for at least one name.
    pattern.append("/").append(!crosses_folders ? name
                               : is_last        ? "**/*"
                                                : "**");
  }
  return rule{guest::glob{pattern, guest::glob::dot_files::matched}, negated,
              only_folders};
}

const std::vector<ignore_rules::rule>&
ignore_rules::rules_in(const std::string& folder) {
  const auto [known, is_new] = by_folder_.try_emplace(folder);
  if (!is_new)
    return known->second;
  const auto exclude = find_exclude_ != nullptr ? find_exclude_(root_ / folder)
                       : folder.empty()         ? root_ / ".git/info/exclude"
                                                : fs::path{};
  // git follows no link to a `.gitignore`.
  std::istringstream lines{
      (exclude.empty() ? "" : lines_in(exclude, find_exclude_ != nullptr)) +
      lines_in(root_ / folder / ".gitignore", false)};
  for (std::string line; std::getline(lines, line);)
    if (auto read = rule_from(line))
      known->second.push_back(std::move(*read));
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
