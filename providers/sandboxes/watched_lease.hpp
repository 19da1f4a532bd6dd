#pragma once

#include "providers/sandboxes/held_lease.hpp"
#include "providers/sandboxes/watchdog_process.hpp"

namespace troupe::core {

/// The lease of something that carries no guest, and so cannot notice that its
/// owner has died. If the terms have a `remove` command, a keeper runs it then.
/// Its methods block, and are for one thread at a time, never the loop's.
class watched_lease {
public:
  explicit watched_lease(io::event_loop& loop) : loop_(loop) {}

  /// Does nothing if `folder` is empty. The command gets the variables of
  /// `host`. `on_recall` is called on the loop's thread.
  result<void> take(const std::filesystem::path& folder, const lease& terms,
                    const environment& host,
                    std::function<void()> on_stop_request);

  /// For what is learned only once the sandbox exists.
  void amend(const lease& terms) const;

  /// Must follow `take`. Unless the sandbox `is_gone`, the record stays behind.
  void end(bool is_gone);

private:
  io::event_loop& loop_;
  std::optional<lease_files> files_;
  std::optional<watchdog_process> watchdog_;
  /// Of the loop's thread.
  std::shared_ptr<std::optional<held_lease>> held_ =
      std::make_shared<std::optional<held_lease>>();
};

/// The `remove` command of a hosted sandbox. `program` is the troupe command;
/// in another application it is empty, and so is this.
std::vector<std::string> stop_command(const std::string& program,
                                      const std::string& sandbox);

} // namespace troupe::core
