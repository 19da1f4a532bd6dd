#pragma once

// Reads the keys of one mapping, and collects the problems found in them.

#include <chrono>

#include "config/key.hpp"
#include "config/yaml.hpp"

namespace troupe::core::config {

/// Collects problems, so that one pass finds them all.
class reporter {
public:
  explicit reporter(bool skip_unsupported)
      : skip_unsupported_(skip_unsupported) {}

  void error(const location& where, std::string what, std::string hint = {});
  void warn(const location& where, std::string what, std::string hint = {});

  /// Reports a feature that troupe lacks: as an error, or with
  /// `--skip-unsupported` as a warning. Either way the caller goes on without
  /// the feature.
  void unsupported(const location& where, std::string_view what,
                   std::string_view advice = {});

  /// Whether there are so many problems that more hints are not worth their
  /// cost.
  bool has_too_many() const { return problems.size() >= 1000; }

  diagnostics problems;

private:
  bool skip_unsupported_;
};

/// Several keys, in order of precedence.
using key_list = std::initializer_list<key_names>;

/// Returns the words of a key whose type is `one_of`.
std::vector<std::string> choices_of(const key& wanted);

/// Reads one mapping. Keys ignore case and surrounding space, and a null counts
/// as absent. A value of the wrong type is reported and counts as absent too.
/// Every method but `peek` takes its key, which makes the key a known one.
class fields {
public:
  /// `what` names the mapping in messages. A null `mapping` counts as empty.
  fields(const node* mapping, std::string_view what, reporter& report);

  reporter& report() const { return report_; }

  /// Adds the keys of `more`, as if they were written in this mapping.
  void absorb(const node* more, std::string_view what);

  /// Finds the first of these names that has a value, without taking it. An
  /// empty value is found only as a last resort.
  const node::entry* peek(key_list keys) const;
  const node::entry* peek(key_names names) const {
    return peek(key_list{names});
  }

  const node::entry* take_entry(key_list keys);
  const node::entry* take_entry(key_names names) {
    return take_entry(key_list{names});
  }
  const node* take(key_names names);

  /// Takes the key only if the lowering has attached a `T` to it.
  template <class T>
  const T* take_attached(const key& wanted) {
    const auto* found = attachment<T>(peek(wanted));
    if (found != nullptr)
      accept(wanted);
    return found;
  }

  // These check the value against the limits in the key's type.
  std::optional<std::string> text(const key& wanted);
  std::optional<bool> flag(const key& wanted);
  std::optional<double> number(const key& wanted);
  std::optional<std::size_t> count(const key& wanted, key_names also = {});
  std::optional<std::chrono::milliseconds> seconds(const key& wanted);

  /// Returns the value's index among the key's choices, whatever its case.
  std::optional<std::size_t> choice(const key& wanted);

  /// Returns the items of a list, or a lone value as a list of one. Blank items
  /// are dropped.
  std::vector<const node*> list(key_names names);

  /// Takes keys without reading their values.
  void accept(key_list keys);
  void accept(key_names names) { accept(key_list{names}); }

  /// Reports the key if it has a value, and then returns true.
  bool unsupported(const key& wanted);

  /// Reports a key that `--skip-unsupported` may not drop, because its loss
  /// would make the flow less safe, or a different flow.
  void refuse(key_names names, std::string_view hint);

  /// Makes an error of any key left over that looks like a slip for this one.
  void refuse_misspellings_of(const key& wanted);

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
