#include "cli/report/texts.hpp"

#include <fmt/format.h>

#include "messages/text/json_text.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::cli {
namespace {

constexpr std::size_t most_of_a_text = 32 * 1024;
constexpr std::size_t least_of_a_text = 256;
constexpr std::size_t most_of_all_texts = 16 * 1024 * 1024;

} // namespace

report_texts::report_texts(const secrets& keys) : codec_(keys) {
  add("");
}

text_id report_texts::add(std::string_view text) {
  if (const auto known = whole_.find(text); known != whole_.end())
    return known->second;
  // The text is redacted before it is clipped, since half a key would not be
  // found.
  auto shown = codec_.shown(text);
  const auto size = shown.size();
  constexpr auto half = most_of_a_text / 2;
  if (size > most_of_a_text) {
    texts_.push_back({shown.substr(0, half) + shown.substr(size - half), size});
  } else {
    texts_.push_back({std::move(shown), size});
    whole_.emplace(texts_.back().ends, texts_.size() - 1);
  }
  return texts_.size() - 1;
}

std::string report_texts::as_json() const {
  for (auto each = most_of_a_text;; each /= 2)
    if (auto json = json_within(each, each > least_of_a_text ? most_of_all_texts
                                                             : SIZE_MAX))
      return std::move(*json);
}

std::optional<std::string> report_texts::json_within(std::size_t each,
                                                     std::size_t in_all) const {
  std::string json;
  for (const auto& [kept, size] : texts_) {
    json += json.empty() ? '[' : ',';
    const std::string_view ends = kept;
    if (size <= each) {
      append_json_text(json, printable(ends));
    } else {
      const auto start = without_cut_end(ends.substr(0, each / 2));
      const auto end = without_cut_start(ends.substr(ends.size() - each / 2));
      append_json_text(json += '[', printable(start));
      json += fmt::format(",{},", size - start.size() - end.size());
      append_json_text(json, printable(end));
      json += ']';
    }
    if (json.size() > in_all)
      return std::nullopt;
  }
  return json += ']';
}

} // namespace troupe::core::cli
