#include "providers/models/encoding_cache.hpp"

#include <algorithm>

namespace troupe::core {
namespace {

body_piece escape_text(const shared_value& text) {
  const auto& plain = text_of(text);
  std::string quoted;
  quoted.reserve(plain.size() + plain.size() / 8);
  append_json_text(quoted, plain);
  // Text that needs no escape, such as base64, is sent from where it lies.
  if (quoted.size() == plain.size() + 2)
    return {text, &plain};
  return std::make_shared<const std::string>(quoted, 1, quoted.size() - 2);
}

} // namespace

/// The work only copies a few pointers, so a short spin nearly always wins.
template <class Work>
void encoding_cache::unless_busy(Work work) {
  for (int tries = 0; tries < 200; ++tries)
    if (!is_busy_.test_and_set(std::memory_order_acquire)) {
      work();
      return is_busy_.clear(std::memory_order_release);
    }
}

body_piece encoding_cache::escaped(const shared_value& text) {
  body_piece piece;
  unless_busy([&] {
    for (const auto& known : texts_)
      if (!piece && known.text.lock() == text)
        piece = known.escaped.lock();
  });
  if (piece)
    return piece;
  piece = escape_text(text);
  unless_busy([&] {
    *std::ranges::min_element(texts_, {}, [](const known_text& known) {
      return known.escaped.use_count();
    }) = {text, piece};
  });
  return piece;
}

std::shared_ptr<const encoded_tools>
encoding_cache::find_tools(const std::vector<const tool_spec*>& wanted) {
  decltype(tools_) recent;
  unless_busy([&] { recent = tools_; });
  for (auto& known : recent)
    if (known && are_the_same(*known->specs, wanted))
      return std::move(known);
  return nullptr;
}

void encoding_cache::add_tools(std::shared_ptr<const encoded_tools> made) {
  unless_busy([&] {
    for (auto& known : tools_)
      known.swap(made);
  });
}

} // namespace troupe::core
