#pragma once

#include <mutex>

#include "actors/base/run_plan.hpp"
#include "runtime/api/private_access.hpp"

namespace troupe {

struct conversation::parts {
  std::mutex mutex;
  /// By the agent's name: a prompt, its reply, the next prompt, and so on.
  std::map<std::string, std::vector<core::shared_value>> messages;
};

/// One run's use of a `conversation`. Both methods take its lock, so no actor
/// may call them.
class continued_conversation {
public:
  explicit continued_conversation(const conversation& shared)
      : shared_(core::private_access::parts(shared)) {}

  /// Makes the run's agents start with what they have already said.
  void load_into(core::run_plan& plan);

  /// Adds the exchanges that are new in the run's final history.
  void append(const core::history& after) const;

private:
  struct participant {
    const void* agent; ///< Only compared, since the flow may have gone.
    std::string name;
    std::size_t exchanges_before;
  };

  std::shared_ptr<core::private_access::conversation_parts> shared_;
  std::vector<participant> participants_;
};

} // namespace troupe
