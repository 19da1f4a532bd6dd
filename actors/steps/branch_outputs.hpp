#pragma once

#include "messages/values/context.hpp"

namespace troupe::core {

/// The outputs of a fan-out's branches, by each branch's place.
class branch_outputs {
public:
  /// Lets the outputs be dropped once they are large. That suits outputs which
  /// are in a results file, and which no step reads.
  void allow_dropping() { may_drop_ = true; }
  bool are_dropped() const { return are_dropped_; }

  void put(std::size_t index, const step_output& output);

  /// Returns the texts joined by `separator`, with a list of `count` values. A
  /// branch that gave no output has no text, and is null in the list.
  step_output joined(std::size_t count, std::string_view separator) const;

private:
  struct text_and_data {
    shared_value text;
    shared_value data;
  };

  std::vector<text_and_data> all_;
  std::size_t bytes_ = 0;
  bool may_drop_ = false;
  bool are_dropped_ = false;
};

} // namespace troupe::core
