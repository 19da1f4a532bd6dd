#pragma once

#include <deque>
#include <functional>
#include <unordered_map>

#include "messages/values/sandbox_calls.hpp"
#include "providers/guest/process_tree.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::core::guest {

/// The guest's ends of the streamed commands, and the `use_stream` calls that
/// wait on them.
class command_streams {
public:
  using answer_callback = std::function<void(request_id, sandbox_reply)>;

  /// A command's input, output and error streams. A terminal has no third.
  using ends = std::array<descriptor, 3>;

  /// Streams are added to the epoll set `events`, under their numbers.
  command_streams(int events, const answer_callback& answer)
      : events_(events), answer_(answer) {}

  /// Returns the guest's ends, and then the command's.
  result<std::pair<ends, ends>> open(const run_command& call) const;
  void add(std::uint64_t stream, ends ours, process_marks command);

  /// Moves what an ended command has left unread into `outcome`, and returns
  /// its output pipes.
  std::array<descriptor, 2> take_rest(std::uint64_t stream,
                                      command_outcome& outcome);

  /// Answers the calls that still wait, once the command's own is answered.
  void close(std::uint64_t stream);

  void use(request_id id, const use_stream& call);
  void cancel(request_id id);

  /// Returns false if the descriptor is not a streamed command's.
  bool on_ready(int file);

private:
  struct streamed {
    ends files;
    process_marks command;
    bool is_a_terminal = false;
    send_buffer unsent{};
    bool closes_input = false;
    std::deque<request_id> reads{};
    std::deque<request_id> writes{};
  };

  void watch(std::uint64_t stream, const descriptor& file,
             std::uint32_t wanted);
  std::string read_from(descriptor& file, std::size_t most);
  void advance(std::uint64_t stream, streamed& each);

  int events_;
  const answer_callback& answer_;
  std::unordered_map<std::uint64_t, streamed> all_;
  std::unordered_map<int, std::uint64_t> watched_;
};

} // namespace troupe::core::guest
