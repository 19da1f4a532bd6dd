#include "messages/values/mapping.hpp"

#include <algorithm>
#include <atomic>
#include <unordered_map>

#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

constexpr std::size_t most_keys_scanned = 32;
constexpr std::size_t longest_text_reparsed = 512;

/// A table's rows may each be large, and are each read by one item only.
constexpr std::size_t most_findings = 64;

/// What has been worked out about one text or mapping inside a shared value.
struct finding {
  const value* about = nullptr;
  shared_value parsed;
  std::unordered_map<std::string_view, const value*> by_name;
  /// A name that two keys share in lower case has a null here.
  std::unordered_map<std::string, const value*> by_lowercase_name;
  const finding* earlier = nullptr;
  std::size_t count = 1;
};

/// Holds a shared value, as the deleter of its pointers. Every pointer into the
/// value can then reach the findings, which last as long as the value does.
class value_holder {
public:
  explicit value_holder(value given) : content(std::move(given)) {}
  value_holder(value_holder&& other) noexcept
      : content(std::move(other.content)) {}

  /// Runs when the last pointer goes. A weak pointer may keep the holder
  /// itself.
  void operator()(const value*) {
    for (const auto* next = latest_.exchange(nullptr); next != nullptr;)
      delete std::exchange(next, next->earlier);
    content = nullptr;
  }

  /// Returns null if there is no room for another finding. Threads that ask at
  /// once each do the work, so that none waits.
  template <class Work>
  const finding* finding_about(const value& part, Work work_out) {
    const auto* latest = latest_.load();
    for (const auto* at = latest; at != nullptr; at = at->earlier)
      if (at->about == &part)
        return at;
    if (latest != nullptr && latest->count >= most_findings)
      return nullptr;
    auto made = std::make_unique<finding>();
    made->about = &part;
    work_out(*made);
    do {
      made->earlier = latest;
      made->count = latest != nullptr ? latest->count + 1 : 1;
    } while (!latest_.compare_exchange_weak(latest, made.get()));
    return made.release();
  }

  value content;

private:
  std::atomic<const finding*> latest_ = nullptr;
};

template <class Work>
const finding* finding_about(const shared_value& part, Work work_out) {
  auto* holder = std::get_deleter<value_holder>(part);
  return holder != nullptr ? holder->finding_about(*part, work_out) : nullptr;
}

const value* scanned_for(const value::object_t& all, std::string_view name) {
  for (const auto& [key, content] : all)
    if (key == name)
      return &content;
  const auto wanted = lowercase(name);
  const value* found = nullptr;
  for (const auto& [key, content] : all)
    if (lowercase(key) == wanted && std::exchange(found, &content) != nullptr)
      return nullptr;
  return found;
}

const value* looked_up_in(const finding& index, std::string_view name) {
  if (const auto found = index.by_name.find(name); found != index.by_name.end())
    return found->second;
  const auto found = index.by_lowercase_name.find(lowercase(name));
  return found != index.by_lowercase_name.end() ? found->second : nullptr;
}

} // namespace

shared_value share(value content) {
  if (!content.is_structured() &&
      (!content.is_string() ||
       content.get_ref<const std::string&>().size() <= longest_text_reparsed))
    return std::make_shared<const value>(std::move(content));
  shared_value owner{static_cast<const value*>(nullptr),
                     value_holder{std::move(content)}};
  const auto* held = &std::get_deleter<value_holder>(owner)->content;
  return {std::move(owner), held};
}

value mapping_of(std::span<members::value_type> given) {
  auto mapping = value::object();
  auto& fields = mapping.get_ref<value::object_t&>();
  // Growing would copy every value, since a key is constant and cannot move.
  fields.reserve(given.size());
  std::unordered_map<std::string_view, value*> places;
  if (given.size() > most_keys_scanned)
    places.reserve(given.size());
  for (auto& [key, content] : given) {
    value* place = nullptr;
    if (given.size() <= most_keys_scanned) {
      const auto found = fields.find(key);
      place = found != fields.end() ? &found->second : nullptr;
    } else if (const auto found = places.find(key); found != places.end()) {
      place = found->second;
    }
    if (place != nullptr) {
      *place = std::move(content);
      continue;
    }
    auto& added = fields.emplace_back(std::move(key), std::move(content));
    if (given.size() > most_keys_scanned)
      places.emplace(added.first, &added.second);
  }
  return mapping;
}

shared_value member_of(const shared_value& mapping, std::string_view name) {
  const auto& all = mapping->get_ref<const value::object_t&>();
  const auto make_index = [&](finding& made) {
    made.by_name.reserve(all.size());
    made.by_lowercase_name.reserve(all.size());
    for (const auto& [key, content] : all) {
      made.by_name.emplace(key, &content);
      if (const auto [place, is_new] =
              made.by_lowercase_name.emplace(lowercase(key), &content);
          !is_new)
        place->second = nullptr;
    }
  };
  const auto* index = all.size() > most_keys_scanned
                          ? finding_about(mapping, make_index)
                          : nullptr;
  const auto* found =
      index != nullptr ? looked_up_in(*index, name) : scanned_for(all, name);
  return found != nullptr ? shared_value{mapping, found} : nullptr;
}

shared_value json_within(const shared_value& text) {
  const auto parse = [&] {
    return share(parse_json(text_of(text)).value_or(value{}));
  };
  const auto* known =
      text_of(text).size() > longest_text_reparsed
          ? finding_about(text, [&](finding& made) { made.parsed = parse(); })
          : nullptr;
  return known != nullptr ? known->parsed : parse();
}

} // namespace troupe::core
