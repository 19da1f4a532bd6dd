#pragma once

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
    node_ptr key; ///< Always a scalar.
    node_ptr content;
  };

  shape is = shape::null;
  bool quoted = false; ///< So it is text, whatever it looks like.
  std::string text;
  std::vector<node_ptr> items;
  std::vector<entry> entries;
  location where;
  /// What no file can say, such as a function, in a tree that C++ has written.
  std::any attached;

  bool is_scalar() const { return is == shape::scalar; }
  bool is_list() const { return is == shape::list; }
  bool is_mapping() const { return is == shape::mapping; }

  /// Only `true` and `false`: `yes`, `no`, `on` and `off` are text.
  std::optional<bool> boolean() const;

  /// Null, `""`, `[]`, `{}` or `false`.
  bool is_empty() const;
};

/// Null, with a problem reported, if the file cannot be read or parsed.
/// `named_at` is where to report a file that cannot be read.
node_ptr read_yaml(const std::filesystem::path& file, const location& named_at,
                   diagnostics& problems);

node_ptr parse_yaml(source_file source, diagnostics& problems);

/// Null unless the node is there, and has a `T` attached.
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
