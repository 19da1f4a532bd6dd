#pragma once

// The versions of files that an agent has seen. A sandbox uses them to refuse a
// stale write.

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>

#include "messages/values/digest.hpp"

namespace troupe::core {

/// A digest of a file's content. It has meaning only to the sandbox that made
/// it.
using file_version = std::uint64_t;

/// The version of a file that a caller last saw.
struct seen_version {
  /// The path from the workspace's root, with links resolved.
  std::string path;
  file_version version = 0;
};

/// The version last seen of each file. Every write carries all of them, so they
/// are packed in one block. Each entry is a digest of the path, followed by the
/// version.
class file_versions {
public:
  std::optional<file_version> of(std::string_view path) const {
    const auto at = place_of(stable_digest(path));
    if (at + sizeof(entry) > packed.size())
      return std::nullopt;
    return entry_at(at)[1];
  }

  void add(const seen_version& latest) {
    const entry made{stable_digest(latest.path), latest.version};
    packed.replace(place_of(made[0]), sizeof made,
                   reinterpret_cast<const char*>(made.data()), sizeof made);
  }

  std::string packed;

private:
  using entry = std::array<std::uint64_t, 2>;

  entry entry_at(std::size_t at) const {
    entry found{};
    std::memcpy(found.data(), packed.data() + at, sizeof found);
    return found;
  }

  std::size_t place_of(std::uint64_t wanted) const {
    std::size_t at = 0;
    while (at + sizeof(entry) <= packed.size() && entry_at(at)[0] != wanted)
      at += sizeof(entry);
    return at;
  }
};

} // namespace troupe::core
