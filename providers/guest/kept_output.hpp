#pragma once

// Keeps the output that is too long to show a model, in files outside the
// workspace.

#include <deque>

#include "providers/guest/output_capture.hpp"
#include "providers/guest/terminal_text.hpp"
#include "providers/guest/workspace.hpp"

namespace troupe::core::guest {

/// The folder that tools know as `kept_prefix`. It is made when first needed.
class kept_folder {
public:
  explicit kept_folder(const std::string& scratch);

  /// Opens a new file, which `publish` or `discard` must be given later.
  std::pair<descriptor, std::string> open_draft();

  /// Renames a draft, and deletes the oldest files if there are too many.
  /// Returns the path by which tools know the file, or nothing on failure.
  std::string publish(const std::string& draft, const std::string& name,
                      std::size_t size);
  void discard(const std::string& draft) const;

  /// The folder as a place for file calls.
  workspace files() const;

  /// Puts the folder's real path in place of each `kept_prefix` in a script.
  void map_prefix_in(std::string& script);

private:
  void make() const;

  std::string path_;
  descriptor held_;
  std::uint64_t drafts_ = 0;
  std::deque<std::pair<std::string, std::size_t>> published_;
  std::size_t total_ = 0;
};

/// The two streams of a command, or the one of a process.
class command_output {
public:
  /// Keeps the start and the end of each stream, byte for byte.
  command_output(std::size_t keep_out, std::size_t keep_err);

  /// Keeps the streams for a model, as `run_command::for_model` describes.
  command_output(std::size_t keep, kept_folder& folder, bool is_a_terminal);

  void append(std::size_t index, std::string_view bytes);

  /// Returns the output so far, and starts afresh.
  command_outcome take(bool more_may_follow = false);

private:
  struct stream {
    output_capture shown;
    terminal_text text{};
    std::string unwritten{}; ///< All the text, until there is a `file`.
    descriptor file{};
    std::string draft{};
    std::size_t size = 0;
  };

  void record(stream& into, std::string_view text);
  void write_out(stream& from);
  std::string publish(const command_outcome& shown);

  std::array<stream, 2> streams_;
  std::size_t keep_ = 0;
  kept_folder* folder_ = nullptr;
};

} // namespace troupe::core::guest
