#pragma once

// Decides whether a model's final reply answers its step.

#include "flows/ask.hpp"
#include "flows/reply_text.hpp"

namespace troupe::core {

struct answer {
  shared_value text;
  shared_value data; ///< What `output_json` read, or null.
  std::string warning;
};

struct non_answer {
  std::string why;        ///< For the user.
  std::string correction; ///< For the model. Empty if asking again cannot help.
  std::string words;      ///< The reply without its reasoning.
};

using answer_result = tl::expected<answer, non_answer>;

struct answer_terms {
  const steps::ask& asked;
  std::function<bool(std::string_view)> is_a_tool;
  prompt_search is_in_prompt;
  /// Release 0.1.0 stored the reply, and its run went on from it. So the reply
  /// gives the output that it gave then, and can only draw a warning.
  bool was_accepted = false;
};

/// Reads a reply that makes no call. The work grows with the reply's size.
answer_result read_answer(const model_reply& reply, const answer_terms& terms);

} // namespace troupe::core
