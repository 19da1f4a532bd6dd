#pragma once

// Finds the parts of a JSON Schema, checks their form, and resolves `$ref`.

#include <unordered_map>
#include <vector>

#include "messages/values/result.hpp"
#include "messages/values/value.hpp"

namespace troupe::core {

/// One schema within a document.
struct schema_part {
  const value* written = nullptr;
  std::string place;        ///< Such as `#/properties/age`.
  const value* target = {}; ///< What its `$ref` names, if it has one.
};

struct schema_document {
  std::vector<schema_part> parts; ///< The first is the whole schema.
  std::unordered_map<const value*, std::size_t> index_of;
  /// Drafts up to 7 ignore the keywords beside a `$ref`.
  bool reference_stands_alone = false;
  /// From draft 2019-09, a `format` says nothing about what fits.
  bool formats_are_labels = false;
};

/// Fails unless each keyword has the right form and can be checked, and each
/// `$ref` names a part of `whole` without going round in a circle. The result
/// points into `whole`.
result<schema_document> read_schema_document(const value& whole);

/// Follows a JSON Pointer such as `/$defs/a`, as it is written in a URI.
/// Returns null if nothing is there.
const value* at_pointer(const value& root, std::string_view pointer);

} // namespace troupe::core
