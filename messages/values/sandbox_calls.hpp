#pragma once

// What can be asked of a sandbox, and what it answers. The guest includes this
// header, so it uses nothing that cannot be linked statically.

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "messages/values/agent_loop.hpp"
#include "messages/values/direct_calls.hpp"
#include "messages/values/file_versions.hpp"
#include "messages/values/result.hpp"

namespace troupe::core {

/// Names one call for as long as that call is unanswered.
using request_id = std::uint64_t;

/// The most that a file tool, a step's output or `stdin:` may carry.
inline constexpr std::size_t largest_payload = 64 * 1024 * 1024;

/// The path by which tools name the folder of the `kept_output` files, wherever
/// that really is. A result is thus the same in every run.
inline constexpr std::string_view kept_prefix = "/troupe-output";

/// The most that a `kept_output` file holds of each stream.
inline constexpr std::size_t largest_kept_stream = 16 * 1024 * 1024;

/// Runs a script with a shell in the workspace, at most once.
struct run_command {
  std::string script;
  /// `$1`, `$2` and so on: data that no shell parses and no provider rewrites.
  std::vector<std::string> arguments;
  std::string input;
  /// Counted from the launch. At the limit, the command's process tree is
  /// killed.
  std::uint64_t time_limit_ms = 0;
  std::uint64_t keep_out = 0; ///< Bytes of standard output to keep.
  std::uint64_t keep_err = 0;
  /// `NAME=value` entries that override the sandbox's variables.
  std::vector<std::string> environment;
  /// The folder to run in, which must exist and be inside the workspace.
  std::string cwd;
  /// The shell and its options, split at spaces. The sandbox actor fills in
  /// `sandbox.shell`. Empty text means `/bin/sh`.
  std::string shell;
  /// Redrawn lines are folded and escape codes removed. Output of over
  /// `keep_out` bytes in all is also kept in a file.
  bool for_model = false;
  /// The command runs as the guest does, and not as `sandbox.user`.
  bool is_privileged = false;
  /// The command is an application's or a person's, so `cwd` may be anywhere,
  /// `command_policy` does not apply, and a refusal has an `errno`.
  bool is_direct = false;
  std::string user; ///< Replaces `sandbox.user`, in a direct command.
  /// Unless this is 0, `use_stream` carries the input and the output.
  std::uint64_t stream = 0;
  /// A streamed command counts against `concurrency`, as any other does.
  bool takes_a_turn = false;
  terminal_size terminal; ///< Unless empty, the streams are a terminal.
};

/// The script that runs its arguments as a program and its words. A guest
/// starts no shell for it.
inline constexpr std::string_view runs_its_arguments = "exec \"$@\"";

/// A time limit that is never reached, and that no clock overflows on.
inline constexpr std::uint64_t no_time_limit_ms = 1000ULL * 1000 * 1000 * 1000;

struct read_file {
  std::string path;
  std::uint64_t skip_lines = 0;
  std::uint64_t max_lines = 0;
  std::uint64_t max_bytes = 0;
};

/// Writes a file, and creates its missing parents. Readers see the old file or
/// the new, never a mixture.
struct write_file {
  std::string path;
  std::string content;
  /// The write is refused if the file is among these and has changed since.
  file_versions seen;
  /// The file keeps its line ends and its byte order mark, and the answer has a
  /// `report`. Otherwise `content` is written byte for byte.
  bool for_model = false;
};

/// Edits a file atomically. The edit is refused unless `old_text` occurs
/// exactly once, or `replaces_all` is set.
struct replace_text {
  std::string path;
  std::string old_text;
  std::string new_text;
  std::uint64_t max_bytes = 0; ///< A larger file is refused.
  bool replaces_all = false;
  bool for_model = false; ///< As in `write_file`.
};

struct list_files {
  std::string path;
  std::uint64_t max_bytes = 0;
};

/// Lists the files that match a shell pattern, in which `**` crosses folders.
struct find_files {
  std::string pattern;
};

/// Searches the files that git does not ignore, while other calls go on. The
/// `listing` has a line for each result, and a `left_out` of 1 if it was cut.
struct search_files {
  /// The regular expression of the lines to find. With none, the results are
  /// the paths of the files.
  std::optional<std::string> pattern;
  std::string path; ///< The file or the folder to search.
  std::string glob; ///< Chooses among the files.
  bool ignores_case = false;
  std::uint64_t context = 0; ///< The lines to show on each side of a match.
  std::uint64_t max_bytes = 0;
  std::uint64_t time_limit_ms = 0;
};

/// The most processes of `start_process` that run at once in a sandbox.
inline constexpr std::size_t most_processes = 32;

/// Starts a process that lasts until it is stopped or its sandbox ends, and is
/// answered as a `use_process` with no `wait_ms` is.
struct start_process {
  std::string name;
  std::string script;
  bool has_terminal = false;
  std::uint64_t keep = 0;               ///< Bytes of output for one answer.
  std::vector<std::string> environment; ///< As in `run_command`.
  std::string shell;                    ///< As in `run_command`.
};

/// Writes to a process, waits, and takes what it has printed since the last
/// answer.
struct use_process {
  /// Whether the call changes nothing, and so needs no approval.
  bool only_watches() const { return input.empty() && !stops; }

  std::string name;
  std::string input;
  /// How long to wait, unless the process ends first. By default the wait lasts
  /// until the output pauses.
  std::optional<std::uint64_t> wait_ms;
  bool stops = false; ///< The process is ended after the wait.
};

enum class entry_kind : std::uint8_t {
  file,
  folder,
  link,
  deleted,
  unreadable,
  moved, ///< Only in a chunk to store: the entry at `target` gets this path.
};

struct tree_entry {
  std::string path; ///< The path from the tree's root.
  entry_kind is = entry_kind::file;
  std::uint64_t mode = 0;
  // Only a file has a size and times. The times are in nanoseconds.
  std::uint64_t size = 0;
  std::uint64_t modified = 0;
  /// This time moves at any change, and cannot be set back. Its last digits
  /// come from the inode, since renaming a folder moves no time of the files in
  /// it.
  std::uint64_t touched = 0;
  std::string target; ///< What a link points to.

  bool operator==(const tree_entry&) const = default;
};

/// The `failure` of a chunk whose file has gone since it was listed.
inline constexpr std::string_view vanished = "vanished";

/// A folder, a link, or a range of a file.
struct chunk {
  tree_entry of;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
  std::string data;
  std::string failure; ///< Why the chunk could not be read.
};

/// Lists `path` and all beneath it, following no link. An empty path means the
/// whole workspace.
struct list_tree {
  std::string path;
  /// If any are named, the listing may be just those of them that exist.
  std::vector<std::string> only;
  /// The tree is the sandbox's temporary folder. Only a guest honours this.
  bool in_scratch = false;
  /// The answer waits for the files' clock to tick, so that any later change
  /// shows in a later listing.
  bool settles = false;
  /// Unless empty, the tree is this folder, which may be anywhere.
  std::string root;
};

struct fetch_chunks {
  std::vector<chunk> chunks;
  bool in_scratch = false; ///< As in `list_tree`.
  std::string root;        ///< As in `list_tree`.
};

struct store_chunks {
  std::vector<chunk> chunks;
  bool in_scratch = false; ///< As in `list_tree`.
  std::string root;        ///< As in `list_tree`.
};

/// Asks what `packages` and `setup` have left behind. Only a guest can tell.
struct survey_setup {
  bool begins = false; ///< Only notes the time from which changes count.
  bool looks_outside = false;
  std::vector<std::string> secrets; ///< To be looked for in what changed.
};

/// Lists a folder of the user's project on the host.
struct list_host_folder {
  std::string path;
  std::uint64_t max_bytes = 0; ///< The most that the `listing` may hold.
};

/// Copies from the user's project to the same path in the workspace, and is
/// answered by a `listing` of what was copied.
struct copy_from_host {
  std::string path;
  std::uint64_t max_bytes = 0; ///< The most that the `listing` may hold.
};

/// Copies from the workspace to the artifacts folder, and is answered by a
/// `listing` of what was copied.
struct copy_to_host {
  std::string path;
  std::uint64_t max_bytes = 0; ///< The most that the `listing` may hold.
};

/// Copies what `collect:` names to the artifacts folder, as the sandbox's
/// release does.
struct collect_artifacts {};

struct snapshot;

/// Takes the snapshot from which a step's branches start.
struct fork_workspace {
  std::shared_ptr<snapshot> into;
};

/// Merges branches' changes into the workspace, and is answered by a `listing`
/// of the merge's warnings.
struct merge_workspaces {
  std::string folder;                ///< The folder of the branches' snapshot.
  std::vector<std::string> branches; ///< The names of the branches' folders.
};

/// Copies to the host what has changed in a workspace on another machine.
struct save_workspace {
  /// The workspace as it was when no call was changing it.
  std::shared_ptr<const std::vector<tree_entry>> listed;
  std::uint64_t calls = 0; ///< The calls that had been able to change it.
  /// Set once another such call has been sent.
  std::shared_ptr<const std::atomic<bool>> is_overtaken;
  /// If set, such calls wait until this is called or the save is answered.
  std::function<void()> resume_calls;
};

/// Deletes the folder of a merged step once the merge has been saved.
struct discard_merged {
  std::string folder;
};

/// Switches between `setup_network` and `network`, and ends every connection.
struct choose_network {
  bool for_setup = false;
};

/// The calls that the host answers in place of the sandbox. The order is part
/// of the wire format.
using host_call =
    std::variant<list_host_folder, copy_from_host, copy_to_host,
                 collect_artifacts, fork_workspace, merge_workspaces,
                 save_workspace, discard_merged, choose_network>;

/// Sends an input to the process that runs an agent's loop in the sandbox.
/// `loop_begun` starts the process, which ends with the loop or when a call has
/// no `input`.
struct advance_agent_loop {
  std::uint64_t loop = 0;
  std::optional<loop_input<std::string>> input;
};

/// The order is part of the wire format, so a new call goes at the end.
using sandbox_call =
    std::variant<run_command, read_file, write_file, replace_text, list_files,
                 find_files, list_tree, fetch_chunks, store_chunks, host_call,
                 advance_agent_loop, search_files, start_process, use_process,
                 survey_setup, use_path, use_stream>;

/// Whether a call is a streamed command, or is made to one. Such a call may
/// stay open for as long as the sandbox does.
inline bool is_streamed(const sandbox_call& call) {
  const auto* command = std::get_if<run_command>(&call);
  return command != nullptr ? command->stream != 0
                            : std::holds_alternative<use_stream>(call);
}

/// The start and the end of a stream, and the size of what lay between.
struct captured {
  std::string head;
  std::uint64_t left_out = 0;
  std::string tail;
};

enum class ending : std::uint8_t {
  exited,
  signalled,
  timed_out,
  out_of_memory
};

/// What a command did. A non-zero exit is an answer, not an error.
struct command_outcome {
  ending how = ending::exited;
  /// The exit status, the signal, or the time limit in milliseconds.
  std::uint64_t code = 0;
  captured out;
  captured err;
  /// The absolute path of the file that holds `out` and then `err`, uncut.
  std::string kept_output;
};

struct process_report {
  bool is_running = false;
  /// `out` has both streams. The ending counts only if the process has ended.
  command_outcome so_far;
};

struct file_text {
  std::string text;
  std::uint64_t size = 0; ///< The size of the whole file.
  bool more = false;      ///< The file goes on after `text`.
  seen_version file;
};

struct file_written {
  seen_version file;
  /// The version that an edit started from.
  std::optional<file_version> edited_from;
  /// Lines for a model: what else the write did, and an edit's lines.
  std::string report;
};

/// Names in byte order. A folder's name ends in `/`.
struct listing {
  std::vector<std::string> names;
  std::uint64_t left_out = 0;
};

struct tree_listing {
  std::vector<tree_entry> entries;
};

struct chunks_read {
  std::vector<chunk> chunks;
};

struct setup_survey {
  bool left_processes = false;
  /// A path that changed outside the workspace and the temporary folder.
  std::string changed_outside;
  std::string holds_a_secret; ///< A changed file that does.
};

/// The order is part of the wire format, so a new answer goes at the end.
using sandbox_answer =
    std::variant<command_outcome, file_text, file_written, listing,
                 tree_listing, chunks_read, loop_action<std::string>,
                 process_report, setup_survey, path_report, stream_report>;
using sandbox_reply = result<sandbox_answer>;

/// Whether a call starts at once, however many others are open.
inline bool needs_no_turn(const sandbox_call& call) {
  const auto* command = std::get_if<run_command>(&call);
  return is_streamed(call) && (command == nullptr || !command->takes_a_turn);
}

/// Whether only an application or a person can have made a call.
inline bool is_direct(const sandbox_call& call) {
  return std::visit(
      []<class Call>(const Call& made) {
        if constexpr (requires { made.root; })
          return !made.root.empty();
        else if constexpr (requires { made.is_direct; })
          return made.is_direct;
        else
          return std::is_same_v<Call, use_path> ||
                 std::is_same_v<Call, use_stream>;
      },
      call);
}

} // namespace troupe::core
