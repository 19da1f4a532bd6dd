#pragma once

// The shell adapter, which builds every sandbox call on a provider that can
// only run scripts.

#include "messages/interfaces/plain_sandbox.hpp"
#include "messages/interfaces/sandbox_provider.hpp"
#include "providers/io/environment.hpp"
#include "providers/io/event_loop.hpp"
#include "providers/state/leases.hpp"

namespace troupe::core {

/// How the adapter is to treat one sandbox.
struct adapter_options {
  /// The variables for the lease's `remove` command.
  environment watchdog_variables{};
  std::size_t longest_script = 100'000;
  /// Set if the sandbox ends by itself this long after the last `renew`.
  std::optional<std::chrono::seconds> life;
};

/// What one of troupe's own providers can do beyond `plain_sandbox`.
class managed_sandbox : public plain_sandbox {
public:
  /// Called before `provision`, to add to the lease what lets another process
  /// remove the sandbox.
  virtual adapter_options describe_lease(const sandbox_spec&, lease&) {
    return {};
  }

  /// Called after `provision`, for the lease.
  virtual std::string remote_id() const { return {}; }

  /// Extends the sandbox's life. An error means that the sandbox is lost.
  virtual result<void> renew() { return {}; }

  /// Makes `provision` return soon. A release calls this, at any time.
  virtual void interrupt() {}
};

/// Makes a whole provider from one that can only provision, execute and shut
/// down. The sandbox needs `sh`, /proc, and the tools of BusyBox or of GNU. If
/// `usable` is an error, no run that names the provider starts.
std::shared_ptr<sandbox_provider> adapted(io::event_loop& loop,
                                          plain_sandbox_maker make,
                                          result<void> usable = {});

} // namespace troupe::core
