#include "actors/steps/branch_outputs.hpp"

#include <utility>

namespace troupe::core {
namespace {

constexpr std::size_t most_unread_bytes = 1024 * 1024;

} // namespace

void branch_outputs::put(std::size_t index, const step_output& output) {
  if (are_dropped_)
    return;
  const auto& given = output.text ? output : step_output::of(share(""));
  bytes_ += text_of(given.text).size() + 1;
  if (may_drop_ && bytes_ > most_unread_bytes) {
    are_dropped_ = true;
    all_ = std::vector<text_and_data>{};
    return;
  }
  if (index >= all_.size())
    all_.resize(index + 1);
  all_[index] = {given.text, given.data};
}

step_output branch_outputs::joined(std::size_t count,
                                   std::string_view separator) const {
  std::string texts;
  texts.reserve(bytes_);
  value::array_t list(count);
  bool first = true;
  for (std::size_t at = 0; at < all_.size(); ++at)
    if (const auto& [text, data] = all_[at]; text) {
      list[at] = *data;
      texts.append(std::exchange(first, false) ? "" : separator)
          .append(text_of(text));
    }
  auto output = step_output::of(share(std::move(texts)));
  output.list = share(std::move(list));
  return output;
}

} // namespace troupe::core
