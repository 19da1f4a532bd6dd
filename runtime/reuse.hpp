#pragma once

#include <filesystem>

#include "messages/values/earlier_replies.hpp"
#include "providers/journal/line_codec.hpp"

namespace troupe::core {

struct run_to_reuse {
  std::string id;
  std::shared_ptr<earlier_replies> replies;
};

/// Reads the replies of a stored run, however it ended. `name` is the run's id,
/// or `last`. `resumed` is what the reusing run has done so far, or null. This
/// blocks, so no actor may call it.
result<run_to_reuse> read_run_to_reuse(const std::filesystem::path& state,
                                       const std::string& name,
                                       const line_codec& codec,
                                       const replay_state* resumed);

} // namespace troupe::core
