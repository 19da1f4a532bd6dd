#pragma once

#include <unordered_map>

#include "messages/values/sandbox.hpp"
#include "providers/guest/framing.hpp"

namespace troupe::core {

/// `type` is the answer that a call must get. The template has no definition,
/// so a new kind of call does not compile until it is listed here.
template <class Call>
struct answer_to;

// clang-format off
template <> struct answer_to<run_command> { using type = command_outcome; };
template <> struct answer_to<read_file> { using type = file_text; };
template <> struct answer_to<write_file> { using type = file_written; };
template <> struct answer_to<replace_text> { using type = file_written; };
template <> struct answer_to<list_files> { using type = listing; };
template <> struct answer_to<find_files> { using type = listing; };
template <> struct answer_to<list_tree> { using type = tree_listing; };
template <> struct answer_to<fetch_chunks> { using type = chunks_read; };
template <> struct answer_to<store_chunks> { using type = listing; };
template <> struct answer_to<host_call> { using type = listing; };
template <> struct answer_to<advance_agent_loop> { using type = loop_action<std::string>; };
template <> struct answer_to<search_files> { using type = listing; };
template <> struct answer_to<start_process> { using type = process_report; };
template <> struct answer_to<use_process> { using type = process_report; };
template <> struct answer_to<survey_setup> { using type = setup_survey; };
template <> struct answer_to<use_path> { using type = path_report; };
template <> struct answer_to<use_stream> { using type = stream_report; };
// clang-format on

/// The host's end of a guest's stream, without the I/O. The link trusts
/// nothing: an answer must belong to an open call, and be of the kind that the
/// call expects.
class guest_link {
public:
  /// Appends the request to `out`, or refuses a call that is too large.
  void send(wire::request request, std::string& out);

  /// Takes bytes from the guest. Returns false if they break the protocol.
  bool receive(std::string_view bytes);

  /// Takes the answers that have arrived since the last call.
  calls_answered take_answers() { return std::exchange(answers_, {}); }

  /// Takes the parts of tunnels that have arrived since the last call.
  std::vector<wire::tunnel_frame> take_tunnel_frames() {
    return std::exchange(tunnel_frames_, {});
  }

  bool greeted() const { return greeted_; }
  bool awaits_answers() const { return !open_calls_.empty(); }

private:
  bool accept(wire::response& response);

  std::string before_greeting_;
  bool greeted_ = false;
  wire::frame_reader<wire::response> frames_;
  /// For each call, the alternative of `sandbox_answer` that answers it.
  std::unordered_map<request_id, std::size_t> open_calls_;
  calls_answered answers_;
  std::vector<wire::tunnel_frame> tunnel_frames_;
};

} // namespace troupe::core
