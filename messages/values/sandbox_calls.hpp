#pragma once

// What can be asked of a sandbox, and what it answers. The guest includes this
// header, so it uses nothing that cannot be linked statically.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "messages/values/result.hpp"

namespace troupe {

/// Names one call for as long as it is unanswered.
using ticket = std::uint64_t;

/// The most that a file tool, a step's output or `stdin:` may carry.
inline constexpr std::size_t largest_payload = 64 * 1024 * 1024;

/// A script for `/bin/sh`, run in the workspace. Runs at most once.
struct run_command {
  std::string script;
  /// `$1`, `$2` and so on: data that no shell parses and no provider rewrites.
  std::vector<std::string> arguments;
  std::string input;
  std::uint64_t time_limit_ms = 0; ///< From launch. Then its process tree dies.
  std::uint64_t keep_out = 0;      ///< Bytes of standard output to keep.
  std::uint64_t keep_err = 0;
};

/// A digest of a file's content. Only the sandbox that made it can read it.
using file_version = std::uint64_t;

struct read_file {
  std::string path;
  std::uint64_t skip_lines = 0;
  std::uint64_t max_lines = 0;
  std::uint64_t max_bytes = 0;
};

/// What a caller last saw of a file.
struct sighting {
  std::string path; ///< From the workspace's root, with links resolved.
  file_version version = 0;
};

/// Creates missing parents. Readers see the old file or the new, never both.
struct write_file {
  std::string path;
  std::string content;
  /// Refused if the file is among these and has changed since.
  std::vector<sighting> seen;
};

/// Atomic. Refused unless `old_text` occurs exactly once.
struct replace_text {
  std::string path;
  std::string old_text;
  std::string new_text;
  std::uint64_t max_bytes = 0; ///< A larger file is refused.
};

struct list_files {
  std::string path;
  std::uint64_t max_bytes = 0;
};

/// The files that match a shell pattern, in which `**` crosses folders.
struct find_files {
  std::string pattern;
};

using sandbox_call = std::variant<run_command, read_file, write_file,
                                  replace_text, list_files, find_files>;

/// The start and the end of a stream, and the size of what lay between.
struct captured {
  std::string head;
  std::uint64_t left_out = 0;
  std::string tail;
};

enum class ending : std::uint8_t { exited, signalled, timed_out };

/// What a command did. A non-zero exit is news for the caller, not an error.
struct command_outcome {
  ending how = ending::exited;
  /// The exit status, the signal, or the time limit in milliseconds.
  std::uint64_t code = 0;
  captured out;
  captured err;
};

struct file_text {
  std::string text;
  std::uint64_t size = 0; ///< Of the whole file.
  bool more = false;      ///< The file goes on after `text`.
  sighting file;
};

struct file_written {
  sighting file;
  /// What an edit started from.
  std::optional<file_version> edited_from;
};

/// Names in byte order. A folder's ends in `/`.
struct listing {
  std::vector<std::string> names;
  std::uint64_t left_out = 0;
};

using sandbox_answer =
    std::variant<command_outcome, file_text, file_written, listing>;
using sandbox_reply = result<sandbox_answer>;

} // namespace troupe
