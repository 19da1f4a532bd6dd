#pragma once

#include "runtime/call_chain.hpp"

namespace troupe::core {

/// A command whose input and output pass while it runs. It is killed when this
/// object goes. Any thread may use it, no method blocks, and callbacks are as a
/// port's.
class streamed_command {
public:
  struct output {
    std::string out;
    std::string err;
    std::optional<command_outcome> ended; ///< Set with the last output.
  };

  using done_callback = std::function<void(result<void>)>;

  /// Starts the command.
  streamed_command(std::shared_ptr<sandbox_port> port, run_command command);
  streamed_command(const streamed_command&) = delete;
  streamed_command& operator=(const streamed_command&) = delete;
  ~streamed_command() { port_->cancel(id_); }

  /// Calls back once the command has started, or could not.
  void confirm(const chain_ptr& on, done_callback then) const;

  /// Waits for some output, or for the end.
  void read(const chain_ptr& on,
            std::function<void(result<output>)> then) const;

  /// Calls back once the command's pipe has taken the last byte.
  void write(const chain_ptr& on, std::string bytes, bool closes_input,
             done_callback then) const;

  /// Sends a signal or a new size.
  void tell(const chain_ptr& on, use_stream call, done_callback then) const;

  const std::shared_ptr<sandbox_port>& port() const { return port_; }

private:
  std::shared_ptr<sandbox_port> port_;
  request_id id_ = sandbox_port::new_id();
  std::uint64_t stream_;
  /// Only callbacks that bring an answer use this.
  std::shared_ptr<std::optional<sandbox_reply>> reply_ =
      std::make_shared<std::optional<sandbox_reply>>();
};

/// A number that no other process will choose, and that is not 0.
std::uint64_t unique_number();

} // namespace troupe::core
