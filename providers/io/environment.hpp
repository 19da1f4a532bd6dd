#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <unistd.h>

namespace troupe::core {

/// A copy of environment variables, safe to read on any thread.
class environment {
public:
  using variables = std::map<std::string, std::string>;

  explicit environment(variables given = {}) : variables_(std::move(given)) {}

  static environment of_this_process() {
    variables found;
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string text = *entry;
      if (const auto equals = text.find('='); equals != std::string::npos)
        found.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
    return environment{std::move(found)};
  }

  std::optional<std::string> find(const std::string& name) const {
    const auto found = variables_.find(name);
    if (found == variables_.end())
      return std::nullopt;
    return found->second;
  }

  /// Returns the first of these variables that is set and not empty, or else
  /// empty text.
  std::string first_of(std::initializer_list<const char*> names) const {
    for (const char* name : names)
      if (const auto found = find(name); found && !found->empty())
        return *found;
    return {};
  }

  const variables& all() const { return variables_; }

  /// Returns those of the named variables that are set.
  variables only(std::initializer_list<const char*> names) const {
    variables some;
    for (const char* name : names)
      if (const auto found = variables_.find(name); found != variables_.end())
        some.insert(*found);
    return some;
  }

  /// Returns every variable as `NAME=value`.
  std::vector<std::string> entries() const {
    std::vector<std::string> all;
    all.reserve(variables_.size());
    for (const auto& [name, content] : variables_)
      all.push_back(std::string{name}.append("=").append(content));
    return all;
  }

  /// Returns a copy with these variables set. Empty text unsets one.
  environment with(const variables& changes) const {
    auto changed = all();
    for (const auto& [name, content] : changes) {
      changed.erase(name);
      if (!content.empty())
        changed[name] = content;
    }
    return environment{std::move(changed)};
  }

private:
  variables variables_;
};

} // namespace troupe::core
