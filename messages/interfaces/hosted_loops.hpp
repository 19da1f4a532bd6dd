#pragma once

#include "messages/interfaces/model.hpp"
#include "messages/values/sandbox.hpp"

namespace troupe::core {

/// The `run_on` that moves an agent's loop, and not its tools.
inline constexpr std::string_view loop_host = "anthropic";

/// Which tools of the service's own an agent has, in a container of the
/// service's.
struct service_toolset {
  /// The workspace tools whose counterparts it may use. Without it, all.
  std::optional<std::vector<std::string>> narrowed_to;
};

/// The sessions in which a service runs the loops of one run's agents. Each
/// stops before every tool call, so that to an agent it is a model that keeps
/// the conversation itself. It costs nothing until its first use. Any thread
/// may call it, no method blocks, and callbacks run on another thread.
class hosted_loops {
public:
  virtual ~hosted_loops() = default;

  /// Fails, naming the variable, if the address or the key is missing or unfit.
  /// The calls that it makes to tools of `own` need only an answer, of any
  /// text, to be run.
  virtual result<std::shared_ptr<model>>
  model_for(model_choice choice, std::optional<service_toolset> own) = 0;

  /// Keeps a session for a conversation, which is known by its address, until
  /// this is withdrawn. `tell` succeeds once a model may be asked about it, and
  /// fails if the session breaks between two turns.
  virtual cancellation attend(const model_request& conversation,
                              std::function<void(result<void>)> tell) = 0;

  /// `then` is called if someone outside the run asks for its release.
  virtual void on_stop_request(std::function<void()> then) = 0;

  /// Deletes every session, and then calls `done`.
  virtual void stop(std::function<void(sandbox_released)> done) = 0;
};

} // namespace troupe::core
