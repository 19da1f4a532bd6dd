#pragma once

#include "actors/agent/delegator.hpp"
#include "actors/agent/tool_set.hpp"

namespace troupe::core {

/// Gets a result for each tool call that an agent's model makes:
///
///   restored from the journal? --> tool and arguments valid? --> approved?
///                                       --> sandbox, tool server or delegate
///
/// A call that fails a check gets an error as its result, for the model to
/// read. The dispatcher publishes the start and the end of every call that is
/// not restored.
class call_dispatcher {
public:
  using result_handler = std::function<void(call_settled<shared_value>)>;

  explicit call_dispatcher(step_actor& step) : tools_(step), delegator_(step) {}

  tool_set& tools() { return tools_; }

  /// The call's group in `agent_loop`. Reads may overlap, and so may delegates,
  /// but a read must not overlap a delegate that may be writing.
  std::uint8_t group_of(const tool_call& call) const;

  /// Starts the call at `index` in the reply of `turn`. The reply must outlive
  /// the call. `then` may run before this function returns.
  void dispatch(const model_reply& reply, std::size_t turn, std::size_t index,
                result_handler then);

  void on_delegate_done(std::size_t index, const step_outcome& outcome);

  /// Adds the results' images to the loop's messages, which are a reply and its
  /// results. Images stay out of the loop, which may be in a sandbox.
  void attach_images(std::vector<chat_message>& messages);

private:
  struct running_call {
    const tool_call* call = nullptr;
    std::string checkpoint;
    result_handler then;
  };

  struct finished_call {
    std::size_t index = 0;
    shared_value text;
    bool failed = false;
    std::vector<chat_part> images;
  };

  step_actor& step() const { return tools_.step(); }
  const offered_tool* tool_for(const tool_call& call) const;
  tool_set::result_handler finisher(std::size_t index);

  void check_and_send(std::size_t index, const shared_value& arguments);
  void ask_approval(std::size_t index, const offered_tool& used,
                    const shared_value& arguments, sandbox_call call);
  void finish(std::size_t index, tool_result result);
  void compare_with_recording();
  void report(finished_call done);
  void settle(finished_call done, const result_handler& then);

  tool_set tools_;
  delegator delegator_;
  /// The images of the latest reply's results, each with its call's index.
  std::vector<std::pair<std::size_t, chat_part>> images_;
  std::vector<running_call> calls_; ///< By their index in the latest reply.
  /// In a replay, results wait here in order of arrival, because a diff against
  /// the recording is made on another thread.
  std::forward_list<finished_call> uncompared_;
};

} // namespace troupe::core
