#include "providers/sandboxes/shell_adapter/shell_scripts.hpp"

#include <fmt/format.h>

#include "providers/guest/output_capture.hpp"
#include "providers/guest/prefix_mapping.hpp"
#include "providers/guest/split.hpp"
#include "providers/guest/terminal_text.hpp"
#include "providers/sandboxes/shell_adapter/shell_paths.hpp"

namespace troupe::core::by_shell {
namespace {

/// Redrawn lines are folded on the host, in as much of a stream as two round
/// trips bring.
constexpr std::uint64_t fetched_to_fold = 1536 * 1024;

captured folded(const captured& raw, std::uint64_t keep) {
  guest::output_capture shown{keep};
  guest::terminal_text text;
  const auto emit = [&](std::string_view done) { shown.append(done); };
  text.feed(raw.head, emit);
  text.feed(raw.tail, emit);
  emit(text.flush());
  auto made = shown.take();
  made.left_out += raw.left_out;
  return made;
}

} // namespace

std::string folder_of(request_id id) {
  return fmt::format("\"$own/{}\"", id);
}

std::string folder_of_stream(std::uint64_t stream) {
  return fmt::format("\"$own/stream-{}\"", stream);
}

std::string real_path_of(const shell_channel& shell, const std::string& path) {
  if (guest::is_at_or_beneath(path, workspace_prefix))
    return shell.workspace() + path.substr(workspace_prefix.size());
  return path.starts_with('/') ? path : shell.workspace() + "/" + path;
}

tl::unexpected<error> no_other_users() {
  return fail_as(ENOTSUP, "this sandbox has only one user");
}

std::string mapped(const shell_channel& shell, std::string_view text) {
  return guest::map_prefix(guest::map_prefix(text, shell.workspace()),
                           kept_folder_of(shell), kept_prefix);
}

std::string shell_words(const std::string& named) {
  std::string words;
  for (const auto& word : guest::split_at(' ', named))
    words += " " + shell_quoted(word);
  return words.empty() ? "/bin/sh" : words;
}

captured capture(const shell_channel& shell, const stream_file& stream,
                 std::uint64_t keep) {
  const auto size = stream.size;
  const auto head = size <= keep ? size : (keep + 1) / 2;
  const auto tail = size <= keep ? 0 : keep - head;
  const auto part = [&](std::uint64_t offset, std::uint64_t length) {
    auto bytes = stream.start.substr(
        std::min<std::size_t>(offset, stream.start.size()), length);
    return bytes + shell.download(stream.file,
                                  stream.offset + offset + bytes.size(),
                                  length - bytes.size());
  };
  return {part(0, head), size - head - tail, part(size - tail, tail)};
}

void capture_for_model(const shell_channel& shell,
                       std::span<const stream_file> streams, std::uint64_t keep,
                       command_outcome& into) {
  std::uint64_t total = 0;
  std::string copy;
  for (auto* shown = &into.out; const auto& stream : streams) {
    *shown = folded(capture(shell, stream, fetched_to_fold), keep);
    total += shown->head.size() + shown->left_out + shown->tail.size();
    copy += fmt::format(
        "tail -c +{} {} | head -c {}; ", stream.offset + 1, stream.file,
        std::min<std::uint64_t>(stream.size, largest_kept_stream));
    shown = &into.err;
  }
  if (total <= keep)
    return;
  const auto name = guest::kept_name(into);
  // The oldest files go once there are too many. On a full disk none is kept.
  if (shell
          .run(fmt::format(
              R"sh(set +e; k={0}; mkdir -p "$k"
{{ {1}}} >"$k{2}" 2>/dev/null && echo kept
cd "$k" && wc -c $(ls -t) </dev/null | awk '$2 != "total" && (sum += $1) > {3} {{ print $2 }}' | while read -r old; do rm -f "$old"; done; true)sh",
              shell_quoted(kept_folder_of(shell)), copy, name,
              guest::most_kept_output))
          .starts_with("kept"))
    into.kept_output = std::string{kept_prefix} + name;
}

} // namespace troupe::core::by_shell
