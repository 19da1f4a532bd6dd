#include "messages/values/context.hpp"

namespace troupe::core {

variables variables::with(bindings added) const {
  if (added.empty())
    return *this;
  variables wider;
  wider.top_ = std::make_shared<const layer>(layer{std::move(added), top_});
  return wider;
}

variables variables::merged_with(bindings added, const variables& floor) const {
  variables below = *this;
  while (below.top_ != floor.top_ && !added.empty() &&
         below.top_->names.size() <= 2 * added.size()) {
    added.insert(below.top_->names.begin(), below.top_->names.end());
    below.top_ = std::shared_ptr<const layer>{below.top_->below};
  }
  return below.with(std::move(added));
}

shared_value variables::find(std::string_view name) const {
  for (const auto* at = top_.get(); at != nullptr; at = at->below.get())
    if (const auto found = at->names.find(name); found != at->names.end())
      return found->second;
  return nullptr;
}

} // namespace troupe::core
