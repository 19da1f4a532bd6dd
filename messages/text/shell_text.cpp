#include "messages/text/shell_text.hpp"

namespace troupe::core {

std::string shell_quoted(std::string_view text) {
  std::string word = "'";
  for (const char next : text)
    word += next == '\'' ? std::string{"'\\''"} : std::string{next};
  return word + "'";
}

} // namespace troupe::core
