#include "messages/text/redactor.hpp"

#include <algorithm>

#include "messages/values/value.hpp"

namespace troupe::core {

redactor::redactor(const std::vector<std::string>& values, std::size_t shortest,
                   std::string mark)
    : mark_(std::move(mark)) {
  for (const auto& secret : values) {
    if (secret.size() < shortest)
      continue;
    longest_first_.push_back(secret);
    const auto json = to_json(value(secret));
    if (auto escaped = json.substr(1, json.size() - 2); escaped != secret)
      longest_first_.push_back(std::move(escaped));
  }
  std::ranges::sort(longest_first_, std::greater{}, &std::string::size);
}

std::string redactor::hidden_in(std::string_view text) const {
  std::string shown{text};
  for (const auto& secret : longest_first_) {
    std::string next;
    std::size_t from = 0;
    for (auto at = shown.find(secret); at != std::string::npos;
         at = shown.find(secret, from)) {
      next.append(shown, from, at - from).append(mark_);
      from = at + secret.size();
    }
    shown.replace(0, from, next);
  }
  return shown;
}

} // namespace troupe::core
