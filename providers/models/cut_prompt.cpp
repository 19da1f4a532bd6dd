#include "providers/models/cut_prompt.hpp"

#include <fmt/format.h>

namespace troupe::core {

bool was_prompt_cut(const destination& to, std::uint64_t sent,
                    std::uint64_t read) {
  // No context is so small, so a lower count is a placeholder.
  constexpr std::uint64_t smallest_context = 256;
  if (read < smallest_context)
    return false;
  // The estimate is four bytes to a token. Ordinary text seldom reaches six.
  if (to.is_ollama())
    return read * 3 < sent * 2;
  return !to.is_the_vendor_s() && read * 2 < sent;
}

std::string cut_prompt_warning(const destination& to, std::uint64_t sent,
                               std::uint64_t read) {
  return fmt::format("the model '{}' read only {} tokens of a prompt of about "
                     "{}, so its server has cut the prompt to fit its context: "
                     "{}",
                     to.choice.name, read, sent, how_to_raise_context(to));
}

std::string_view how_to_raise_context(const destination& to) {
  return to.is_ollama()
             ? "start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more, or set "
               "num_ctx in the model's Modelfile"
             : "raise the server's context length (OLLAMA_CONTEXT_LENGTH for "
               "Ollama, --ctx-size for llama.cpp)";
}

} // namespace troupe::core
