#pragma once

#include <any>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace troupe::core {

/// The values of the keys whose row in config/keys/ says `by_name<T>`. Such
/// a key needs no member in a shared struct, which suits a key that one file
/// reads.
class named_settings {
public:
  /// Returns nothing if the key was not given. Throws `std::bad_any_cast` if
  /// `T` is not the type in the key's row.
  template <class T>
  std::optional<T> get(std::string_view key) const {
    for (const auto& [name, content] : values_)
      if (name == key)
        return std::any_cast<const T&>(content);
    return std::nullopt;
  }

  /// `key` is not copied, so it must be a literal.
  void set(std::string_view key, std::any content) {
    erase(key);
    values_.emplace_back(key, std::move(content));
  }

  void erase(std::string_view key) {
    std::erase_if(values_,
                  [key](const auto& entry) { return entry.first == key; });
  }

private:
  std::vector<std::pair<std::string_view, std::any>> values_;
};

} // namespace troupe::core
