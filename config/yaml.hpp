#pragma once

// Parses YAML into a tree whose nodes know where they were written.

#include <any>
#include <filesystem>
#include <optional>

#include "messages/values/diagnostic.hpp"
#include "messages/values/value.hpp"

namespace troupe::core::config {

struct node;
using node_ptr = std::shared_ptr<const node>;

/// A YAML value that knows where it was written. Aliases share their node, and
/// merge keys are already merged.
struct node {
  enum class shape : std::uint8_t { null, scalar, list, mapping };

  struct entry {
    node_ptr key; ///< The key is always a scalar.
    node_ptr content;
  };

  shape is = shape::null;
  bool quoted = false; ///< A quoted scalar is text, whatever it looks like.
  std::string text;
  std::vector<node_ptr> items;
  std::vector<entry> entries;
  location where;
  /// A C++ object, such as a function, that the lowering put in the tree.
  std::any attached;

  bool is_scalar() const { return is == shape::scalar; }
  bool is_list() const { return is == shape::list; }
  bool is_mapping() const { return is == shape::mapping; }

  /// Accepts only `true` and `false`. The words `yes`, `no`, `on` and `off` are
  /// text.
  std::optional<bool> boolean() const;

  /// Whether the node is null, `""`, `[]`, `{}` or `false`.
  bool is_empty() const;
};

/// Reports a problem and returns null if the file cannot be read or parsed. A
/// file that cannot be read is reported at `named_at`.
node_ptr read_yaml(const std::filesystem::path& file, const location& named_at,
                   diagnostics& problems);

node_ptr parse_yaml(source_file source, diagnostics& problems);

/// Returns null unless the node exists and has a `T` attached.
template <class T>
const T* attachment(const node* written) {
  return written == nullptr ? nullptr : std::any_cast<T>(&written->attached);
}

template <class T>
const T* attachment(const node::entry* written) {
  return written == nullptr ? nullptr : attachment<T>(written->content.get());
}

enum class numbers : std::uint8_t {
  /// `1.10` and `007` stay text, since a number would be spelt differently.
  keep_spelling,
  always,
};

value to_value(const node& written, numbers policy = numbers::keep_spelling);

} // namespace troupe::core::config
