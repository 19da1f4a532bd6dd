#pragma once

// Converts an agent loop's inputs and actions between the host's shared values
// and the plain strings that the guest uses.

#include "messages/interfaces/model.hpp"

namespace troupe::core {

loop_input<std::string> to_guest(loop_input<shared_value> input);
loop_action<shared_value> from_guest(loop_action<std::string> action);

} // namespace troupe::core
