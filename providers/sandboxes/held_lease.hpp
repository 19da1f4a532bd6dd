#pragma once

#include "messages/values/sandbox.hpp"
#include "providers/io/event_loop.hpp"
#include "providers/state/leases.hpp"

namespace troupe::core {

/// The terms that every provider's lease has.
inline lease lease_for(const sandbox_spec& spec, std::string description) {
  return {.sandbox = spec.name,
          .run = spec.run,
          .provider = spec.provider,
          .description = std::move(description),
          .project = spec.settings.project};
}

/// An owner's end of a lease's pipe. Only the I/O thread may use it.
class held_lease {
public:
  /// `on_stop_request` is called whenever someone asks for a release.
  held_lease(io::event_loop& loop, descriptor line,
             std::function<void()> on_stop_request)
      : line_(std::move(line)),
        watcher_(loop, line_.get(),
                 [this, on_stop_request = std::move(on_stop_request)](int) {
                   // Reading shows the watchdog that the owner is awake.
                   std::array<char, 256> asked{};
                   if (::read(line_.get(), asked.data(), asked.size()) > 0)
                     on_stop_request();
                 }) {
    watcher_.want(UV_READABLE);
  }

private:
  descriptor line_;
  io::watcher watcher_;
};

} // namespace troupe::core
