#pragma once

// Recognises what a model writes in place of an answer, or around one.

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace troupe::core {

/// Says whether the step's own prompt holds a text. A tag or a sentence that
/// the prompt asks for belongs to the answer.
using prompt_search = std::function<bool(std::string_view)>;

/// Removes `<think>` blocks and their kin, including one that is never closed
/// and one that has only its closing tag. A tag in code, in JSON or in the
/// middle of a sentence is only being talked about, and stays. Returns nothing
/// if the text has no reasoning.
std::optional<std::string> without_reasoning(std::string_view text,
                                             const prompt_search& is_in_prompt);

/// Whether the text is a tool call that the model wrote out instead of making.
/// An answer that only shows a call among its prose is none.
bool is_written_call(std::string_view text,
                     const std::function<bool(std::string_view)>& is_a_tool,
                     const prompt_search& is_in_prompt);

/// Whether the text is nothing but a stock refusal, such as "I'm sorry, but I
/// can't help with that."
bool is_stock_refusal(std::string_view text, const prompt_search& is_in_prompt);

} // namespace troupe::core
