#pragma once

// Spots the two defaults that make a wide job's tokens grow with the square of
// its size. Each function returns a warning, with an estimate and the remedy.

#include "flows/step.hpp"

namespace troupe::core {

/// For a sequential loop of `items`, whose first item has taken the history
/// from `before` to `after`.
std::optional<std::string>
history_waste(const history& before, const history& after, std::size_t items);

/// For a parallel loop that gives `body` the same context for each item.
std::optional<std::string>
context_waste(const step& body, const step_context& given, std::size_t items);

std::optional<std::string> context_waste(const steps::parallel& whole,
                                         const step_context& given);

} // namespace troupe::core
