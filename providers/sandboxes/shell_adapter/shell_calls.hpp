#pragma once

// A sandbox's calls, done with nothing but a POSIX shell and the usual tools.
// Each blocks, and may throw `remote_shell::failure`.

#include "providers/sandboxes/shell_adapter/shell_channel.hpp"

namespace troupe::core::by_shell {

/// Once, before any command.
void prepare_commands(const shell_channel& shell,
                      const sandbox_settings& settings);

/// For a sandbox that does not expire by itself: kills every command once
/// `show_life` has not been called for `ttl`.
void watch_for_silence(const shell_channel& shell, std::chrono::seconds ttl);

/// Fails if it comes too late.
result<void> send_keepalive(const shell_channel& shell,
                            std::chrono::seconds ttl);

/// A script that lasts for `life`, or as `wind_up` has since told it through
/// `file`, and only while the command `so_long_as` succeeds.
std::string countdown(std::string_view file, std::chrono::seconds life,
                      std::string_view so_long_as);
std::string reset_countdown(std::string_view file, std::chrono::seconds life);

sandbox_reply perform(const shell_channel& shell, request_id id,
                      const run_command& call);

/// Ends that command, even one that has not quite begun.
void stop(const shell_channel& shell, request_id id);

// One at a time, which is what makes them atomic.
sandbox_reply perform(const shell_channel& shell, const read_file& call);
sandbox_reply perform(const shell_channel& shell, const write_file& call);
sandbox_reply perform(const shell_channel& shell, const replace_text& call);
sandbox_reply perform(const shell_channel& shell, const list_files& call);
sandbox_reply perform(const shell_channel& shell, const find_files& call);
sandbox_reply perform(const shell_channel& shell, const list_tree& call);
sandbox_reply perform(const shell_channel& shell, const fetch_chunks& call);
sandbox_reply perform(const shell_channel& shell, const store_chunks& call);
sandbox_reply perform(const shell_channel& shell, const host_call& call);

} // namespace troupe::core::by_shell
