#pragma once

// What the host and the guest say to each other. A frame is its size in four
// bytes, then its fields in the order given here.

#include <cstring>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "messages/values/sandbox_calls.hpp"

namespace troupe::core::wire {

/// Raise the revision with any change to the bytes. A guest comes from its
/// host's own build, but `troupe serve` and its clients may not.
inline constexpr std::uint64_t revision = 2;

/// A server takes the clients of this revision and of later ones up to its own.
/// They send no `added` field, and so are sent none.
inline constexpr std::uint64_t oldest_revision_served = 1;

/// The last fields of a frame, which revision 1 lacks. They are left out while
/// all have their defaults.
template <class... Ts>
struct added {
  std::tuple<Ts&...> parts;
};

/// Like `std::tie`, with `later` as the added fields.
template <class... Ts, class... Later>
auto extended(std::tuple<Ts&...> first, Later&... later) {
  return std::tuple_cat(first, std::tuple{added<Later...>{{later...}}});
}

/// A container's guest tries this socket of the host's before it falls back on
/// its standard streams, which the engine relays at a cost.
inline constexpr std::string_view link_folder = "/.troupe-link";
inline constexpr std::string_view link_socket = "socket";

/// The guest's first bytes. Whatever precedes them is not the guest's.
inline constexpr std::string_view greeting = "\ntroupe-guest-ready\n";

inline constexpr std::size_t largest_frame = 2 * largest_payload + (8U << 20U);

/// The host sends this once, before any call, which keeps keys off command
/// lines.
struct configure {
  std::vector<std::string> environment; ///< Entries are `NAME=value`.
  bool installs_packages = false;
  std::uint64_t ttl_ms = 0; ///< The guest exits after this long a silence.
  bool opens_proxy_port = false;
};

struct call {
  request_id id = 0;
  sandbox_call what;
};

struct cancel {
  request_id id = 0;
};

/// The guest answers a ping with a ping, to show that it is alive.
struct ping {};

struct answer {
  request_id id = 0;
  sandbox_answer what;
};

struct refusal {
  request_id id = 0;
  error why;
};

/// The port of the sandbox's loopback on which the guest takes connections for
/// the host's proxy. It lies above the ports that Linux hands out.
inline constexpr std::uint16_t proxy_port = 61080;

/// A part of one such connection. Only the guest opens one.
struct tunnel_frame {
  enum class kind : std::uint8_t {
    open,
    data,
    credit, ///< The receiver may send `credit` more bytes.
    end,    ///< The sender has no more data.
    reset,
  };

  std::uint64_t tunnel = 0;
  kind is = kind::data;
  std::string data;
  std::uint64_t credit = 0;
};

using request = std::variant<configure, call, cancel, ping, tunnel_frame>;
using response = std::variant<answer, refusal, ping, tunnel_frame>;

// clang-format off
inline auto fields(configure& x) { return extended(std::tie(x.environment, x.installs_packages, x.ttl_ms), x.opens_proxy_port); }
inline auto fields(tunnel_frame& x) { return std::tie(x.tunnel, x.is, x.data, x.credit); }
inline auto fields(call& x) { return std::tie(x.id, x.what); }
inline auto fields(cancel& x) { return std::tie(x.id); }
inline auto fields(ping&) { return std::tie(); }
inline auto fields(answer& x) { return std::tie(x.id, x.what); }
inline auto fields(refusal& x) { return extended(std::tie(x.id, x.why.kind, x.why.message), x.why.number); }
inline auto fields(run_command& x) { return extended(std::tie(x.script, x.arguments, x.input, x.time_limit_ms, x.keep_out, x.keep_err, x.environment), x.cwd, x.shell, x.for_model, x.is_privileged, x.is_direct, x.user, x.stream, x.takes_a_turn, x.terminal); }
inline auto fields(terminal_size& x) { return std::tie(x.rows, x.columns); }
inline auto fields(use_stream& x) { return std::tie(x.stream, x.does, x.data, x.signal, x.size); }
inline auto fields(stream_report& x) { return std::tie(x.out, x.err, x.is_over); }
inline auto fields(use_path& x) { return std::tie(x.does, x.path, x.user, x.offset, x.data, x.draft, x.is_last, x.mode); }
inline auto fields(path_facts& x) { return std::tie(x.name, x.mode, x.is_link, x.size, x.modified, x.inode); }
inline auto fields(path_report& x) { return std::tie(x.data, x.entries); }
inline auto fields(read_file& x) { return std::tie(x.path, x.skip_lines, x.max_lines, x.max_bytes); }
inline auto fields(seen_version& x) { return std::tie(x.path, x.version); }
inline auto fields(write_file& x) { return extended(std::tie(x.path, x.content, x.seen.packed), x.for_model); }
inline auto fields(replace_text& x) { return extended(std::tie(x.path, x.old_text, x.new_text, x.max_bytes), x.replaces_all, x.for_model); }
inline auto fields(list_files& x) { return std::tie(x.path, x.max_bytes); }
inline auto fields(find_files& x) { return std::tie(x.pattern); }
inline auto fields(search_files& x) { return std::tie(x.pattern, x.path, x.glob, x.ignores_case, x.context, x.max_bytes, x.time_limit_ms); }
inline auto fields(start_process& x) { return std::tie(x.name, x.script, x.has_terminal, x.keep, x.environment, x.shell); }
inline auto fields(use_process& x) { return std::tie(x.name, x.input, x.wait_ms, x.stops); }
inline auto fields(captured& x) { return std::tie(x.head, x.left_out, x.tail); }
inline auto fields(command_outcome& x) { return extended(std::tie(x.how, x.code, x.out, x.err), x.kept_output); }
inline auto fields(process_report& x) { return std::tie(x.is_running, x.so_far); }
inline auto fields(file_text& x) { return std::tie(x.text, x.size, x.more, x.file); }
inline auto fields(file_written& x) { return extended(std::tie(x.file, x.edited_from), x.report); }
inline auto fields(listing& x) { return std::tie(x.names, x.left_out); }
inline auto fields(tree_entry& x) { return std::tie(x.path, x.is, x.mode, x.size, x.modified, x.touched, x.target); }
inline auto fields(chunk& x) { return std::tie(x.of, x.offset, x.length, x.data, x.failure); }
inline auto fields(list_tree& x) { return extended(std::tie(x.path), x.only, x.in_scratch, x.settles, x.root); }
inline auto fields(fetch_chunks& x) { return extended(std::tie(x.chunks), x.in_scratch, x.root); }
inline auto fields(store_chunks& x) { return extended(std::tie(x.chunks), x.in_scratch, x.root); }
inline auto fields(survey_setup& x) { return std::tie(x.begins, x.looks_outside, x.secrets); }
inline auto fields(setup_survey& x) { return std::tie(x.left_processes, x.changed_outside, x.holds_a_secret); }
inline auto fields(tree_listing& x) { return std::tie(x.entries); }
inline auto fields(chunks_read& x) { return std::tie(x.chunks); }
inline auto fields(tool_call& x) { return std::tie(x.id, x.name, x.arguments); }
inline auto fields(content_part<std::string>& x) { return std::tie(x.text); }
inline auto fields(basic_message<std::string>& x) { return std::tie(x.from, x.content, x.calls, x.answers, x.failed, x.provider_state); }
inline auto fields(loop_begun<std::string>& x) { return std::tie(x.opening, x.last_turn); }
inline auto fields(model_replied<std::string>& x) { return std::tie(x.message, x.only_reads); }
inline auto fields(call_settled<std::string>& x) { return std::tie(x.index, x.content, x.failed); }
inline auto fields(advance_agent_loop& x) { return std::tie(x.loop, x.input); }
inline auto fields(loop_action<std::string>& x) { return std::tie(x.is, x.messages, x.calls); }
// On the wire every `host_call` is a path and a size, so a call that lacks
// either has a placeholder. Guests and servers refuse all of these calls, so
// the branches of a merge are not sent.
inline auto fields(list_host_folder& x) { return std::tie(x.path, x.max_bytes); }
inline auto fields(copy_from_host& x) { return std::tie(x.path, x.max_bytes); }
inline auto fields(copy_to_host& x) { return std::tie(x.path, x.max_bytes); }
inline auto fields(collect_artifacts&) { return std::tuple<std::string, std::uint64_t>{}; }
inline auto fields(fork_workspace&) { return std::tuple<std::string, std::uint64_t>{}; }
inline auto fields(merge_workspaces& x) { return std::tuple<std::string&, std::uint64_t>{x.folder, 0}; }
inline auto fields(save_workspace&) { return std::tuple<std::string, std::uint64_t>{}; }
inline auto fields(discard_merged&) { return std::tuple<std::string, std::uint64_t>{}; }
inline auto fields(choose_network&) { return std::tuple<std::string, std::uint64_t>{}; }
// clang-format on

} // namespace troupe::core::wire
