#pragma once

#include "providers/sandboxes/held_lease.hpp"
#include "providers/sandboxes/watchdog_process.hpp"

namespace troupe::core {

/// The lease of a sandbox or session that has no guest, and so cannot notice
/// that its owner has died. If the terms have a `remove` command, a watchdog
/// runs it then. The methods block, and are for one thread at a time, never the
/// I/O thread.
class watched_lease {
public:
  explicit watched_lease(io::event_loop& loop) : loop_(loop) {}

  /// Takes the lease, unless `folder` is empty. The `remove` command gets the
  /// variables of `host`. `on_stop_request` is called on the I/O thread.
  result<void> take(const std::filesystem::path& folder, const lease& terms,
                    const environment& host,
                    std::function<void()> on_stop_request);

  /// Records what is learned only once the sandbox exists.
  void amend(const lease& terms) const;

  /// Gives up a lease that was taken. Unless the sandbox `is_gone`, the record
  /// stays behind.
  void end(bool is_gone);

private:
  io::event_loop& loop_;
  std::optional<lease_files> files_;
  std::optional<watchdog_process> watchdog_;
  /// Only the I/O thread uses the held lease.
  std::shared_ptr<std::optional<held_lease>> held_ =
      std::make_shared<std::optional<held_lease>>();
};

/// The `remove` command of a hosted sandbox. `program` is the troupe command.
/// In another application `program` is empty, and so is the result.
std::vector<std::string> stop_command(const std::string& program,
                                      const std::string& sandbox);

} // namespace troupe::core
