#include "cli/doctor/finding.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "providers/journal/line_codec.hpp"

namespace troupe::core::cli {
namespace {

constexpr std::size_t longest_finding = 400;
constexpr std::size_t longest_quotation = 160;

/// A key's first few bytes reveal nothing, and may also begin an ordinary word.
constexpr std::size_t harmless_start = 5;

/// Returns the host's keys, and the passwords in addresses such as a proxy's.
secrets keys_and_passwords(const environment& host) {
  auto all = secrets_in(host);
  for (const auto& [name, content] : host.all()) {
    const auto scheme = content.find("://");
    const auto colon =
        content.find(':', scheme == content.npos ? 0 : scheme + 3);
    if (const auto at = content.rfind('@'); at != content.npos && colon < at)
      all.values.emplace(name, content.substr(colon + 1, at - colon - 1));
  }
  return all;
}

/// Takes the user and the password out of every address.
void drop_logins(std::string& text) {
  for (std::size_t start = 0; (start = text.find("://", start)) != text.npos;) {
    start += 3;
    const auto at = text.rfind('@', text.find(' ', start));
    if (at != text.npos && at >= start)
      text.erase(start, at + 1 - start);
  }
}

/// Removes the start of a key that was cut when a server's message was
/// truncated.
void drop_cut_key(std::string& text, std::string_view key) {
  if (key.size() <= harmless_start)
    return;
  const auto start = key.substr(0, harmless_start + 1);
  for (std::size_t at = 0; (at = text.find(start, at)) != text.npos; ++at) {
    const auto rest = std::string_view{text}.substr(at);
    const auto size = static_cast<std::size_t>(
        std::ranges::mismatch(key, rest).in1 - key.begin());
    if (rest.substr(size).starts_with("..."))
      text.erase(at, size);
  }
}

std::string fit_to_show(std::string_view raw, const secrets& known,
                        std::size_t limit) {
  auto text = line_codec{known}.shown(trim(raw));
  for (const auto& [name, key] : known.values)
    drop_cut_key(text, key);
  std::ranges::replace_if(
      text, [](char next) { return next == '\n' || next == '\t'; }, ' ');
  drop_logins(text);
  return excerpt(printable(text), limit);
}

std::string_view word_for(health is) {
  constexpr std::array<std::string_view, 4> words{"ok", "untried", "unset",
                                                  "no"};
  return words.at(static_cast<std::size_t>(is));
}

} // namespace

std::string as_report(const std::vector<report_section>& sections,
                      const environment& host) {
  const auto known = keys_and_passwords(host);
  std::size_t width = 0;
  for (const auto& each : sections)
    for (const auto& line : each.lines)
      width = std::max(width, line.name.size());
  std::string report;
  for (const auto& [title, lines] : sections) {
    report += fmt::format("{}{}\n", report.empty() ? "" : "\n", title);
    for (const auto& [name, found] : lines) {
      const auto said = fit_to_show(found.said, known, longest_quotation);
      report +=
          fmt::format("  {:{}}  {:7}  {}{}\n", name, width, word_for(found.is),
                      fit_to_show(found.what, known, longest_finding),
                      said.empty() ? "" : " (" + said + ")");
    }
  }
  return report;
}

} // namespace troupe::core::cli
