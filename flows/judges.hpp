#pragma once

// The model calls that troupe adds to a flow, each as an ordinary step.

#include "flows/judgement.hpp"
#include "flows/step.hpp"

namespace troupe::core {

/// The variable in which a judge finds the output to judge.
inline constexpr std::string_view judged_variable = "judged_output";

step_ptr guardrail_judge(const text_template& rule, const agent& default_agent);
step_ptr step_reviewer(const step& reviewed, const agent& default_agent);
step_ptr planner(const std::vector<step_ptr>& planned,
                 const agent& default_agent);

} // namespace troupe::core
