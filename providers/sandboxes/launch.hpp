#pragma once

#include "messages/values/sandbox.hpp"
#include "providers/guest/orders.hpp"
#include "providers/io/environment.hpp"

namespace troupe {

/// All that differs between providers that carry a guest.
struct launch_plan {
  std::string description; ///< For a person, once the sandbox is ready.
  wire::orders orders;
  /// Of the keeper, and so of what it starts. As `NAME=value`.
  std::vector<std::string> environment;
  /// A folder to create first, and to keep afterwards unless it is empty.
  std::optional<std::filesystem::path> new_workspace;
  /// Where to put the guest's executable first.
  std::optional<std::filesystem::path> guest_copy;
  /// Picks out the lines that a slow start prints for a person to watch.
  std::function<bool(std::string_view)> is_progress;
  /// Turns what a failed start printed into one sentence, or into nothing.
  std::function<std::string(std::string_view)> explain;
};

launch_plan plan_local(const sandbox_spec& spec, const environment& host);
launch_plan plan_inplace(const sandbox_spec& spec, const environment& host);
launch_plan plan_docker(const sandbox_spec& spec, const environment& host);

} // namespace troupe
