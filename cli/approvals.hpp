#pragma once

// The command's two ways to answer an approval request.

#include <memory>

#include "messages/interfaces/approver.hpp"

namespace troupe::core::cli {

/// Makes the approver for `--yes`, which approves everything.
std::shared_ptr<approver> always_yes();

/// Makes an approver that asks on the terminal, one question at a time. Returns
/// null if nobody is at a terminal.
std::shared_ptr<approver> person_at_terminal();

} // namespace troupe::core::cli
