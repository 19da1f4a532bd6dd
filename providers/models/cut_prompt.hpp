#pragma once

// Some servers, Ollama above all, drop what does not fit their context and
// report no error. The only sign is how little they say that they read.

#include "providers/models/destination.hpp"

namespace troupe::core {

/// `sent` is an estimate of the tokens in the request's text, and `read` is the
/// server's count.
bool was_prompt_cut(const destination& to, std::uint64_t sent,
                    std::uint64_t read);

std::string cut_prompt_warning(const destination& to, std::uint64_t sent,
                               std::uint64_t read);

/// Says how to give the server a larger context.
std::string_view how_to_raise_context(const destination& to);

} // namespace troupe::core
