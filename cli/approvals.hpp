#pragma once

#include <memory>

#include "messages/interfaces/approver.hpp"

namespace troupe::core::cli {

/// For `--yes`.
std::shared_ptr<approver> always_yes();

/// Asks on the terminal, one question at a time. Null if nobody is at one.
std::shared_ptr<approver> person_at_terminal();

} // namespace troupe::core::cli
