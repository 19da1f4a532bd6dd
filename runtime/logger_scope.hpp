#pragma once

#include <caf/logger.hpp>

namespace troupe::core {

/// Surrounds the making of an actor system, or a spawn, on an application's
/// thread. CAF leaves the system's logger in a thread-local there, and in 0.17
/// the system cannot end until every such thread has let go of it.
class logger_scope {
public:
  logger_scope() = default;
  logger_scope(const logger_scope&) = delete;
  logger_scope& operator=(const logger_scope&) = delete;

  ~logger_scope() {
    if (caf::logger::current_logger() != before_)
      CAF_SET_LOGGER_SYS(static_cast<caf::actor_system*>(nullptr));
  }

private:
  const caf::logger* before_ = caf::logger::current_logger();
};

} // namespace troupe::core
