#pragma once

#include "messages/interfaces/model.hpp"
#include "messages/values/sandbox.hpp"

namespace troupe::core {

/// The value of `run_on` that moves an agent's loop to a service, and not its
/// tools.
inline constexpr std::string_view loop_host = "anthropic";

/// Which of the service's own tools an agent has. They run in the service's
/// container.
struct service_toolset {
  /// The workspace tools whose counterparts the agent may use. With no list,
  /// the agent has all the service's tools.
  std::optional<std::vector<std::string>> narrowed_to;
};

/// The sessions in which a service runs the loops of one run's agents. A
/// session stops before every tool call, so an agent sees it as a model that
/// keeps the conversation itself. Nothing is started before the first use. Any
/// thread may call the methods, none blocks, and callbacks run on another
/// thread.
class hosted_loops {
public:
  virtual ~hosted_loops() = default;

  /// Fails, naming the variable to set, if the address or the key is missing or
  /// invalid. The service runs the model's call to a tool of `own` once the
  /// call is answered, with any text.
  virtual result<std::shared_ptr<model>>
  model_for(model_choice choice, std::optional<service_toolset> own) = 0;

  /// Keeps a session for `conversation`, which is identified by its address,
  /// until cancelled. `notify` gets a success once the model may be asked about
  /// the conversation, and a failure if the session breaks between two turns.
  virtual cancellation attend(const model_request& conversation,
                              std::function<void(result<void>)> notify) = 0;

  /// `then` is called if someone outside the run asks for its release.
  virtual void on_stop_request(std::function<void()> then) = 0;

  /// Deletes every session, and then calls `done`.
  virtual void stop(std::function<void(sandbox_released)> done) = 0;
};

} // namespace troupe::core
