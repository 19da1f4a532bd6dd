#pragma once

#include <chrono>

#include "config/yaml.hpp"

namespace troupe::core::config {

/// Collects problems, so that one pass finds them all.
class reporter {
public:
  explicit reporter(bool skip_unsupported)
      : skip_unsupported_(skip_unsupported) {}

  void error(const location& where, std::string what, std::string hint = {});
  void warn(const location& where, std::string what, std::string hint = {});

  /// Something that needs another engine: an error, or with
  /// `--skip-unsupported` a warning. Either way the caller goes on without it.
  void foreign(const location& where, std::string_view what,
               std::string_view advice = {});

  /// So many that more hints are not worth their cost.
  bool overwhelmed() const { return problems.size() >= 1000; }

  diagnostics problems;

private:
  bool skip_unsupported_;
};

using key_names = std::initializer_list<std::string_view>;

/// Reads one mapping. Keys ignore case and surrounding space, and a null counts
/// as absent. A value of the wrong type is reported and counts as absent too.
class fields {
public:
  /// `what` names the mapping in messages. Null stands for an empty one.
  fields(const node* mapping, std::string_view what, reporter& report);

  /// Reads on as if the keys of `more` were written here.
  void absorb(const node* more, std::string_view what);

  /// The first of these names that has a value, an empty one as a last resort,
  /// without taking it.
  const node::entry* peek(key_names names) const;

  const node::entry* take_entry(key_names names);
  const node* take(key_names names);

  std::optional<std::string> text(key_names names);
  std::optional<bool> flag(key_names names);
  std::optional<double> number(key_names names, double least, double most);
  std::optional<std::size_t> count(key_names names, std::size_t least = 1);
  std::optional<std::chrono::milliseconds> seconds(key_names names,
                                                   double least);

  /// In lower case, and one of `words`.
  std::optional<std::string> choice(key_names names,
                                    const std::vector<std::string>& words);

  /// The items of a list, or a lone value as a list of one. Blanks are dropped.
  std::vector<const node*> list(key_names names);

  /// Keys that change nothing.
  void accept(key_names names) { take(names); }

  /// True if any of them is there.
  bool foreign(key_names names);

  /// Keys whose loss would make the flow less safe, or a different one.
  void refuse(key_names names, const std::string& hint);

  /// Makes an error of any key left over that looks like a slip for this one.
  void insist_on(std::string_view name);

  /// Reports the keys that nothing took, or with no `level` only those that
  /// look like placement keys: ignoring one would move tools to the host.
  void finish(std::optional<severity> level = severity::warning);

private:
  struct slot {
    std::string key;
    const node::entry* written = nullptr;
    bool taken = false;
  };

  void expected(const node::entry& written, std::string_view what);

  reporter& report_;
  std::vector<slot> slots_;
  std::vector<std::string_view> known_;
};

} // namespace troupe::core::config
