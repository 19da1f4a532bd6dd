#pragma once

// Reads the verdict of a guardrail or a reviewer.

#include "messages/values/value.hpp"

namespace troupe::core {

struct judgement {
  bool approved = true;
  std::string reason;
};

/// The JSON Schema in which a judge is asked to answer.
value judgement_schema();

/// Reads JSON, prose or Markdown. Returns nothing if the reply says neither yes
/// nor no, says both, or hedges its yes.
std::optional<judgement> read_judgement(std::string_view reply);

} // namespace troupe::core
