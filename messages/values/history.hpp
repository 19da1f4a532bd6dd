#pragma once

#include <vector>

#include "messages/values/value.hpp"

namespace troupe::core {

/// The prompts and final replies of every agent so far, in one branch.
class history {
public:
  struct exchange {
    /// Identifies the agent, and is never dereferenced.
    const void* agent = nullptr;
    shared_value prompt;
    shared_value reply;
  };

  history() = default;
  history(const history&) = default;
  history(history&&) noexcept = default;
  history& operator=(history other) noexcept;
  ~history();

  history with(exchange added) const;

  /// Returns one agent's exchanges, oldest first.
  std::vector<exchange> of(const void* agent) const;

private:
  struct link {
    exchange content;
    std::shared_ptr<const link> before;
  };

  std::shared_ptr<const link> latest_;
};

} // namespace troupe::core
