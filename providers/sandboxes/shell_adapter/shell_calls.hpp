#pragma once

// A sandbox's calls, done with nothing but a POSIX shell and the usual tools.
// Each function blocks, and may throw `shell_channel::failure`.

#include "providers/sandboxes/shell_adapter/shell_channel.hpp"

namespace troupe::core::by_shell {

/// Installs the shell functions that commands need. Call it once, before any
/// command.
void prepare_commands(const shell_channel& shell,
                      const sandbox_settings& settings);

/// Kills every command once `send_keepalive` has not been called for `ttl`.
/// This is for a sandbox that does not expire by itself.
void watch_for_silence(const shell_channel& shell, std::chrono::seconds ttl);

/// Restarts the ttl, or fails if the ttl has already run out.
result<void> send_keepalive(const shell_channel& shell,
                            std::chrono::seconds ttl);

/// A script that runs for `life`, or for what `reset_countdown` has since
/// written to `file`, and only while the command `so_long_as` succeeds.
std::string countdown(std::string_view file, std::chrono::seconds life,
                      std::string_view so_long_as);
std::string reset_countdown(std::string_view file, std::chrono::seconds life);

// The calls that take an id may run at the same time as any other.
sandbox_reply perform(const shell_channel& shell, request_id id,
                      const run_command& call);
sandbox_reply perform(const shell_channel& shell, request_id id,
                      const search_files& call);
sandbox_reply perform(const shell_channel& shell, request_id id,
                      const start_process& call);
sandbox_reply perform(const shell_channel& shell, request_id id,
                      const use_process& call);
sandbox_reply perform(const shell_channel& shell, request_id id,
                      const use_stream& call);

/// Makes the folder of a streamed command, before any call to it.
void open_stream(const shell_channel& shell, const run_command& call);

/// Tells the calls that wait on a streamed command that it has ended.
void end_stream(const shell_channel& shell, const run_command& call);

/// Ends the command with this id, even if it has not quite begun.
void stop(const shell_channel& shell, request_id id);

// The file calls run one at a time, which is what makes them atomic.
sandbox_reply perform(const shell_channel& shell, const read_file& call);
sandbox_reply perform(const shell_channel& shell, const write_file& call);
sandbox_reply perform(const shell_channel& shell, const replace_text& call);
sandbox_reply perform(const shell_channel& shell, const list_files& call);
sandbox_reply perform(const shell_channel& shell, const find_files& call);
sandbox_reply perform(const shell_channel& shell, const list_tree& call);
sandbox_reply perform(const shell_channel& shell, const fetch_chunks& call);
sandbox_reply perform(const shell_channel& shell, const store_chunks& call);
sandbox_reply perform(const shell_channel& shell, const use_path& call);
sandbox_reply perform(const shell_channel& shell, const host_call& call);

} // namespace troupe::core::by_shell
