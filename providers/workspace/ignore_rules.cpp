#include "providers/workspace/ignore_rules.hpp"

#include <fmt/format.h>

#include "messages/text/encoding.hpp"
#include "providers/io/host_files.hpp"

namespace troupe::core {

namespace fs = std::filesystem;

void ignore_rules::fail_on(const fs::path& file, std::string_view why) {
  if (!failure_)
    failure_ = error{.message = fmt::format(
                         "cannot read {}, which says what to leave out: {}",
                         file.string(), why)};
}

/// Reads only a regular file, since a pipe would block.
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
  fail_on(file, bytes.error().message);
  return {};
}

const guest::ignore_file& ignore_rules::rules_in(const std::string& folder) {
  if (const auto known = by_folder_.find(folder); known != by_folder_.end())
    return known->second;
  const auto exclude = find_exclude_ != nullptr ? find_exclude_(root_ / folder)
                       : folder.empty()         ? root_ / ".git/info/exclude"
                                                : fs::path{};
  // git follows no link to a `.gitignore`.
  const auto own = root_ / folder / ".gitignore";
  guest::ignore_file rules{
      (exclude.empty() ? "" : lines_in(exclude, find_exclude_ != nullptr)) +
      lines_in(own, false)};
  if (rules.is_too_large())
    fail_on(own, "it has too many rules");
  return by_folder_.emplace(folder, std::move(rules)).first->second;
}

bool ignore_rules::name(const std::string& path, bool is_folder) {
  // The deepest file decides, and in it the last line.
  for (auto start = path.size(); start > 0;) {
    start = start == 1 ? 0 : path.rfind('/', start - 2) + 1;
    const auto rest = std::string_view{path}.substr(start);
    if (const auto said =
            rules_in(path.substr(0, start)).ignores(rest, is_folder))
      return *said;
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
