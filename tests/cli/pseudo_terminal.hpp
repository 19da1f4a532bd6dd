#pragma once

#include <string>

#include "providers/io/descriptor.hpp"

namespace troupe::core::test {

/// A pseudo-terminal that a test types into and reads, as a user would.
class pseudo_terminal {
public:
  pseudo_terminal();

  void type(std::string_view keys);

  /// Reads on until `text` has been shown once more.
  bool shows(std::string_view text);

  std::string name; ///< This path is what `process_runner::terminal` takes.

private:
  descriptor master_;
  descriptor held_open_;
  std::string unread_;
};

} // namespace troupe::core::test
