// Prints diagnostics in a compiler's style.

#include "cli/terminal.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "messages/text/text.hpp"

namespace troupe::core::cli {
namespace {

constexpr std::size_t most_problems_shown = 200;

std::string_view line_of(std::string_view text, int number) {
  for (; number > 1 && !text.empty(); --number)
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  return text.substr(0, text.find('\n'));
}

std::string quote_source(const location& where) {
  auto line = line_of(where.file->text, where.line);
  // A line that may hold a key is left out, so that the key cannot reach a log.
  if (trim(line).empty() ||
      lowercase(line).find("api_key") != std::string::npos)
    return {};
  auto at = std::min(static_cast<std::size_t>(where.column - 1), line.size());
  const auto skipped = at > 100 ? at - 40 : 0;
  line = line.substr(skipped, 140);
  at -= skipped;
  std::string shown{without_cut_end(line)};
  std::replace(shown.begin(), shown.end(), '\t', ' ');
  const auto word = line.substr(at, line.substr(at).find_first_of(" \t:,]}"));
  const auto number = fmt::format("{:4}", where.line);
  return fmt::format(
      "{} | {}\n{:{}} | {}^{}\n", number, shown, "", number.size(),
      std::string(count_characters(line.substr(0, at)), ' '),
      std::string(std::max<std::size_t>(count_characters(word), 1) - 1, '~'));
}

/// Formats `FILE:LINE:COLUMN: error: what`, then the source line, then the
/// hint.
std::string render(const diagnostic& problem) {
  const auto& where = problem.where;
  return fmt::format(
      "{}: {}: {}\n{}{}",
      where.file
          ? fmt::format("{}:{}:{}", where.file->name, where.line, where.column)
          : "troupe",
      problem.level == severity::error ? "error" : "warning", problem.what,
      where.file ? quote_source(where) : "",
      problem.hint.empty() ? "" : "hint: " + problem.hint + "\n");
}

} // namespace

void print_problems(const diagnostics& problems) {
  std::array<std::size_t, 2> seen{};
  std::size_t left_out = 0;
  // Errors and warnings are counted separately, so that warnings cannot crowd
  // out the errors.
  for (const auto& problem : problems) {
    if (++seen.at(static_cast<std::size_t>(problem.level)) >
        most_problems_shown)
      ++left_out;
    else
      print_note(render(problem));
  }
  if (left_out > 0)
    print_note(fmt::format("troupe: and {} more\n", left_out));
}

} // namespace troupe::core::cli
