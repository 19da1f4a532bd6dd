#include "flows/suggest.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "messages/text/text.hpp"

namespace troupe::core {

std::size_t edit_distance(std::string_view left, std::string_view right) {
  constexpr std::size_t longest_compared = 64;
  const auto from = lowercase(left.substr(0, longest_compared));
  const auto to = lowercase(right.substr(0, longest_compared));
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  auto above = row;
  auto two_above = row;
  for (std::size_t i = 1; i <= from.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1,
                         above[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] &&
          from[i - 2] == to[j - 1])
        row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

std::optional<std::string> closest(std::string_view written,
                                   const std::vector<std::string>& candidates) {
  std::optional<std::string> best;
  auto to_beat = std::max<std::size_t>(written.size() / 3, 1) + 1;
  for (const auto& candidate : candidates) {
    if (const auto edits = edit_distance(written, candidate); edits < to_beat) {
      to_beat = edits;
      best = candidate;
    }
  }
  return best;
}

std::string suggest(std::string_view written,
                    const std::vector<std::string>& candidates) {
  std::vector<std::string> parts;
  if (const auto near = closest(written, candidates))
    parts.push_back(fmt::format("did you mean '{}'?", *near));
  if (candidates.size() > parts.size() && candidates.size() <= 20)
    parts.push_back(
        fmt::format("the choices are {}", fmt::join(candidates, ", ")));
  return fmt::format("{}", fmt::join(parts, " "));
}

diagnostic unknown_tool(std::string_view name, location where,
                        const std::vector<std::string>& known) {
  return {std::move(where), fmt::format("no tool is named '{}'", excerpt(name)),
          suggest(name, known)};
}

} // namespace troupe::core
