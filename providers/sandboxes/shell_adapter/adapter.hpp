#pragma once

#include "messages/interfaces/plain_sandbox.hpp"
#include "messages/interfaces/sandbox_provider.hpp"
#include "providers/io/environment.hpp"
#include "providers/io/event_loop.hpp"
#include "providers/state/leases.hpp"

namespace troupe::core {

struct adapter_options {
  environment watchdog_variables{}; ///< For the lease's `remove` command.
  std::size_t longest_script = 100'000;
  /// Set if the sandbox ends by itself this long after the last `renew`.
  std::optional<std::chrono::seconds> life;
};

/// What a provider can do beyond the least, if it is one of troupe's own.
class managed_sandbox : public plain_sandbox {
public:
  /// Before `provision`. Adds to the lease what lets another process remove it.
  virtual adapter_options describe_lease(const sandbox_spec&, lease&) {
    return {};
  }

  /// After `provision`, for the lease.
  virtual std::string remote_id() const { return {}; }

  /// An error means that the sandbox is lost.
  virtual result<void> renew() { return {}; }

  /// At a release, at any time: `provision` is to return soon.
  virtual void interrupt() {}
};

/// A whole provider from one that can only provision, execute and shut down.
/// The sandbox needs `sh`, /proc, and the tools of BusyBox or of GNU. Unless it
/// is `usable`, no run that names it starts.
std::shared_ptr<sandbox_provider> adapted(io::event_loop& loop,
                                          plain_sandbox_maker make,
                                          result<void> usable = {});

} // namespace troupe::core
