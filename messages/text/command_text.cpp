#include "messages/text/command_text.hpp"

#include <csignal>

#include <fmt/format.h>

#include "messages/text/text.hpp"

namespace troupe::core {

int exit_status_of(const command_outcome& outcome) {
  const auto code = static_cast<int>(outcome.code & 0xFFU);
  return outcome.how == ending::exited      ? code
         : outcome.how == ending::signalled ? 128 + code
                                            : 128 + SIGKILL;
}

std::string describe_ending(const command_outcome& outcome) {
  if (outcome.how == ending::timed_out)
    return fmt::format("timed out after {:g} s",
                       static_cast<double>(outcome.code) / 1000);
  if (outcome.how == ending::out_of_memory)
    return "exit 137, killed for want of memory";
  if (outcome.how == ending::signalled)
    return fmt::format("exit {}", 128 + outcome.code);
  return fmt::format("exit {}", outcome.code);
}

std::string readable_output(const captured& first, const captured& second,
                            std::size_t limit, std::string_view kept_at) {
  auto kept = first.head + first.tail;
  const bool needs_break =
      !kept.empty() && !kept.ends_with('\n') && !second.head.empty();
  kept.append(needs_break ? "\n" : "").append(second.head).append(second.tail);
  const auto total = kept.size() + first.left_out + second.left_out;
  if (total <= limit + (needs_break ? 1 : 0))
    return valid_utf8(kept);
  const std::string_view all = kept;
  const auto half = std::min(limit, all.size()) / 2;
  const auto start = without_cut_end(all.substr(0, half));
  const auto end = without_cut_start(all.substr(all.size() - half));
  const auto where =
      kept_at.empty()
          ? ""
          : fmt::format("\n[{} is kept in {} for read_file and grep]",
                        total > largest_kept_stream
                            ? "The first " + in_mebibytes(largest_kept_stream) +
                                  " of each stream"
                            : "All of it",
                        excerpt(valid_utf8(kept_at)));
  return fmt::format("{}\n[... {} bytes left out ...]{}\n{}", valid_utf8(start),
                     total - start.size() - end.size(), where, valid_utf8(end));
}

tool_result as_tool_result(const command_outcome& outcome) {
  auto printed = readable_output(outcome.out, outcome.err, shown_bytes,
                                 outcome.kept_output);
  if (succeeded(outcome))
    return {printed.empty() ? "(command succeeded with no output)"
                            : std::move(printed)};
  return {fmt::format("Error ({}){}{}", describe_ending(outcome),
                      printed.empty() ? "" : "\n", printed),
          true};
}

} // namespace troupe::core
