#pragma once

// The calls that an application or a person makes directly, and no model can.
// They reach whatever the sandbox's commands do. A refusal has an `errno`:
// ESRCH for a user that does not exist, and ENOTSUP for what the sandbox cannot
// do.

#include <cstdint>
#include <string>
#include <vector>

namespace troupe::core {

/// The most bytes that one direct call carries each way. Other calls wait for
/// no more than this, and a guest under a tight memory cap can hold it.
inline constexpr std::size_t largest_piece = 512 * 1024;

/// Acts on any path, following links as a command would.
struct use_path {
  enum class action : std::uint8_t {
    read,  ///< Gives a piece from `offset` on, and describes the file.
    write, ///< Adds `data` to a draft, which the last piece puts in place.
    drop_draft,
    describe,
    list,
    make_folder,
    remove,
  };

  action does = action::read;
  std::string path;
  std::string user; ///< Whose rights count, if not the sandbox's own user's.
  std::uint64_t offset = 0;
  std::string data;
  std::uint64_t draft = 0; ///< A random number, the same for all pieces.
  bool is_last = true;
  std::uint64_t mode = 0; ///< For a file that is written, unless 0.
};

inline std::string name_of_draft(const use_path& call) {
  return ".troupe-" + std::to_string(call.draft);
}

/// Describes what a name leads to, or the link itself if that leads nowhere.
struct path_facts {
  std::string name;
  std::uint64_t mode = 0; ///< As `st_mode`, with the file's type.
  bool is_link = false;
  std::uint64_t size = 0;
  std::uint64_t modified = 0; ///< In nanoseconds.
  std::uint64_t inode = 0;
};

struct path_report {
  std::string data;
  std::vector<path_facts> entries;
};

struct terminal_size {
  std::uint16_t rows = 0;
  std::uint16_t columns = 0;

  bool operator==(const terminal_size&) const = default;
};

/// Acts on a running command whose `run_command::stream` is the same number.
/// Nothing is read from the command until a call asks, and a write is answered
/// once the command's pipe has taken it, so each end holds the other back.
struct use_stream {
  enum class action : std::uint8_t {
    read,
    write, ///< Refused with EPIPE once the command takes no input.
    close_input,
    signal,
    resize,
  };

  std::uint64_t stream = 0;
  action does = action::read;
  std::string data;
  int signal = 0;
  terminal_size size;
};

struct stream_report {
  std::string out;
  std::string err;
  /// The command's own call has been answered, with whatever was left unread.
  bool is_over = false;
};

} // namespace troupe::core
