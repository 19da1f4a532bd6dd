#pragma once

// Finds what an edit that missed was probably aimed at.

#include <bitset>
#include <map>
#include <unordered_map>
#include <vector>

#include "providers/guest/file_lines.hpp"

namespace troupe::core::guest {

inline std::string without_spaces(std::string_view line) {
  std::string rest{line};
  std::erase_if(rest, [](char next) { return next == ' ' || next == '\t'; });
  return rest;
}

/// The index of the line that shares most pairs of letters with `wanted`, or
/// `lines.size()` if none is much like it.
inline std::size_t most_like(const std::vector<std::string>& lines,
                             std::string_view wanted) {
  const auto pair_at = [](std::string_view text, std::size_t at) {
    return static_cast<unsigned char>(text[at]) * std::size_t{256} +
           static_cast<unsigned char>(text[at + 1]);
  };
  std::bitset<65536> pairs;
  for (std::size_t at = 0; at + 1 < wanted.size(); ++at)
    pairs.set(pair_at(wanted, at));
  std::size_t best = lines.size();
  double best_score = 0.4;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const auto& line = lines[index];
    std::size_t shared = 0;
    for (std::size_t at = 0; at + 1 < line.size(); ++at)
      shared += pairs.test(pair_at(line, at)) ? 1 : 0;
    // A line's extra length counts for little, since `wanted` may be a part.
    const double score = static_cast<double>(std::min(shared, wanted.size())) /
                         (0.8 * static_cast<double>(wanted.size()) +
                          0.2 * static_cast<double>(line.size()) + 1);
    if (score > best_score) {
      best_score = score;
      best = index;
    }
  }
  return best;
}

/// Returns a paragraph that quotes the lines of `content` most like `wanted`,
/// or empty text.
inline std::string nearest_text(std::string_view content,
                                std::string_view wanted) {
  // The guest's other calls wait meanwhile.
  constexpr std::size_t largest_searched = 2 * 1024 * 1024;
  constexpr std::size_t most_lines = 40;
  if (content.size() > largest_searched)
    return {};
  std::unordered_map<std::string, std::size_t> places;
  std::string longest;
  std::size_t count = 0;
  for (; !wanted.empty() && count < most_lines; ++count)
    if (auto line = without_spaces(take_line(wanted)); !line.empty()) {
      places.emplace(line, count);
      if (line.size() > longest.size())
        longest = std::move(line);
    }
  // Each line that differs only in its spaces votes for a first line.
  std::vector<std::string> lines;
  std::map<std::size_t, std::size_t> votes;
  const auto vote = [&](std::size_t index, const std::string& like) {
    votes[index - std::min(index, places[like])] += like.size();
  };
  for (auto rest = content; !rest.empty();)
    if (places.contains(lines.emplace_back(without_spaces(take_line(rest)))))
      vote(lines.size() - 1, lines.back());
  if (const auto like = most_like(lines, longest); like < lines.size())
    vote(like, longest);
  if (votes.empty())
    return {};
  const auto first = std::ranges::max_element(votes, {}, [](const auto& each) {
                       return each.second;
                     })->first;
  auto quoted =
      ". The nearest text is at line " + std::to_string(first + 1) + ":";
  for (std::size_t index = 0; index < first + count && !content.empty();
       ++index)
    if (const auto line = take_line(content); index >= first)
      quoted.append("\n").append(shown_line(line));
  return quoted;
}

} // namespace troupe::core::guest
