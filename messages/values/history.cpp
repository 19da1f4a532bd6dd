#include "messages/values/history.hpp"

#include <algorithm>

namespace troupe::core {

history& history::operator=(history other) noexcept {
  latest_.swap(other.latest_);
  return *this;
}

history::~history() {
  // Links are freed one at a time, since letting each destroy the next would
  // overflow the stack.
  while (latest_ && latest_.use_count() == 1)
    latest_ = std::shared_ptr<const link>{latest_->before};
}

history history::with(exchange added) const {
  history longer;
  longer.latest_ =
      std::make_shared<const link>(link{std::move(added), latest_});
  return longer;
}

std::vector<history::exchange> history::of(const void* agent) const {
  std::vector<exchange> own;
  for (const auto* at = latest_.get(); at != nullptr; at = at->before.get())
    if (at->content.agent == agent)
      own.push_back(at->content);
  std::reverse(own.begin(), own.end());
  return own;
}

} // namespace troupe::core
