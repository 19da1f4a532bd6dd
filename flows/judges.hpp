#pragma once

// The model calls that troupe adds to a flow, each as an ordinary step.

#include "flows/step.hpp"

namespace troupe::core {

/// The variable in which a judge finds the output to judge.
inline constexpr std::string_view judged_variable = "judged_output";

step_ptr guardrail_judge(const text_template& rule, const agent& default_agent);
step_ptr step_reviewer(const step& reviewed, const agent& default_agent);
step_ptr planner(const std::vector<step_ptr>& planned,
                 const agent& default_agent);

struct judgement {
  bool approved = true;
  std::string reason;
};

/// Returns nothing if the reply says neither yes nor no.
std::optional<judgement> read_judgement(std::string_view reply);

} // namespace troupe::core
