#pragma once

#include "messages/values/direct_calls.hpp"
#include "messages/values/result.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::core::guest {

/// Both ends of a process's input and output.
struct process_streams {
  descriptor our_input;
  descriptor our_output;
  descriptor its_input;
  descriptor its_output;
};

result<process_streams> open_pipes();
result<process_streams> open_terminal(terminal_size wanted);
void resize_terminal(const descriptor& master, terminal_size wanted);

} // namespace troupe::core::guest
