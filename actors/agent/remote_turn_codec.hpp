#pragma once

// An agent's turns, on their way to a process in a sandbox and back.

#include "messages/interfaces/model.hpp"

namespace troupe::core {

turn_news<std::string> for_the_sandbox(turn_news<shared_value> news);
turn_move<shared_value> from_the_sandbox(turn_move<std::string> made);

} // namespace troupe::core
