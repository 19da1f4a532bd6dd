#pragma once

// What the shell adapter's commands and processes share: how a script is
// written, and how its output is fetched.

#include <span>

#include "providers/sandboxes/shell_adapter/shell_channel.hpp"

namespace troupe::core::by_shell {

/// The folder of one call's files, as shell text. A file `stop` in it means
/// that the call is cancelled.
std::string folder_of(request_id id);

/// The folder of a streamed command's input and output, as shell text.
std::string folder_of_stream(std::uint64_t stream);

/// Makes the path of a direct call absolute.
std::string real_path_of(const shell_channel& shell, const std::string& path);

/// Refuses a direct call that names a user.
tl::unexpected<error> no_other_users();

/// Puts real paths in place of those by which tools know folders.
std::string mapped(const shell_channel& shell, std::string_view text);

/// Turns the `shell` of a call into shell text.
std::string shell_words(const std::string& named);

/// A range of a file that holds a stream's output.
struct stream_file {
  std::string file; ///< Shell text, as in `"$own/x"`.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::string start; ///< As much of the range as has been fetched already.
};

/// Fetches the start and the end of a stream.
captured capture(const shell_channel& shell, const stream_file& stream,
                 std::uint64_t keep);

/// Fills in the output of one or two streams as `run_command::for_model`
/// describes. The file that is kept has them as they were printed.
void capture_for_model(const shell_channel& shell,
                       std::span<const stream_file> streams, std::uint64_t keep,
                       command_outcome& into);

} // namespace troupe::core::by_shell
