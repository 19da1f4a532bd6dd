#pragma once

// An agent's turns, on their way to a process in a sandbox and back.

#include "messages/interfaces/model.hpp"

namespace troupe::core {

loop_input<std::string> for_the_sandbox(loop_input<shared_value> input);
loop_action<shared_value> from_the_sandbox(loop_action<std::string> made);

} // namespace troupe::core
