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

history history::with(exchange added, std::shared_ptr<transcript> built) const {
  auto next = std::make_shared<link>();
  next->content = std::move(added);
  next->before = latest_;
  next->built = std::move(built);
  history longer;
  longer.latest_ = std::move(next);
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

std::vector<history::exchange> history::since(const history& earlier) const {
  std::vector<exchange> added;
  for (const auto* at = latest_.get();
       at != nullptr && at != earlier.latest_.get(); at = at->before.get())
    added.push_back(at->content);
  return added;
}

const history::link* history::latest_of(const void* agent) const {
  const auto* at = latest_.get();
  while (at != nullptr && at->content.agent != agent)
    at = at->before.get();
  return at;
}

std::size_t history::forgotten_by(const void* agent) const {
  const auto* own = latest_of(agent);
  return own == nullptr ? 0 : own->content.forgotten;
}

std::shared_ptr<transcript> history::take_transcript(const void* agent) const {
  const auto* own = latest_of(agent);
  if (own == nullptr || own->is_taken.exchange(true))
    return nullptr;
  return std::move(own->built);
}

} // namespace troupe::core
