#pragma once

#include <atomic>
#include <vector>

#include "messages/interfaces/model.hpp"

namespace troupe::core {

class transcript;

/// The prompts and final replies of every agent so far, in one branch.
class history {
public:
  struct exchange {
    /// Identifies the agent. It may be dereferenced only during its run.
    const void* agent = nullptr;
    chat_content prompt;
    shared_value reply;
    /// How many of the agent's oldest exchanges no longer fit its model.
    std::size_t forgotten = 0;
  };

  history() = default;
  history(const history&) = default;
  history(history&&) noexcept = default;
  history& operator=(history other) noexcept;
  ~history();

  /// `built` holds the agent's exchanges, this one included, as the messages of
  /// a request. It saves the agent's next step from building them again.
  history with(exchange added, std::shared_ptr<transcript> built = {}) const;

  /// Returns one agent's exchanges, oldest first.
  std::vector<exchange> of(const void* agent) const;

  /// Returns the exchanges that were added to `earlier`, newest first.
  std::vector<exchange> since(const history& earlier) const;

  /// The `forgotten` of the agent's latest exchange, or 0.
  std::size_t forgotten_by(const void* agent) const;

  /// Gives the transcript of the agent's latest exchange to the first caller,
  /// and null to any other. Branches may call this at once.
  std::shared_ptr<transcript> take_transcript(const void* agent) const;

private:
  struct link {
    exchange content;
    std::shared_ptr<const link> before;
    mutable std::shared_ptr<transcript> built;
    mutable std::atomic<bool> is_taken = false;
  };

  const link* latest_of(const void* agent) const;

  std::shared_ptr<const link> latest_;
};

} // namespace troupe::core
