#include "providers/sandboxes/examined_images.hpp"

#include "providers/sandboxes/guarded.hpp"

namespace troupe::core {

bool examined_images::has_a_workspace(const std::string& image, time_point now,
                                      const std::function<bool()>& examine) {
  {
    const std::lock_guard held{guard_};
    std::erase_if(answers_, [now](const auto& each) {
      return each.second.expires <= now;
    });
    if (const auto [known, is_new] = answers_.try_emplace(image); !is_new)
      return known->second.has_a_workspace;
  }
  const bool found =
      guarded([&] { return result<bool>{examine()}; }).value_or(false);
  const std::lock_guard held{guard_};
  answers_[image] = {now + std::chrono::minutes{1}, found};
  return found;
}

} // namespace troupe::core
