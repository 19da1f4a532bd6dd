#pragma once

// Names a thing by its content, where two different things must never share a
// name.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include <nettle/sha2.h>

namespace troupe::core {

/// The first half of a SHA-256.
using content_digest = std::array<std::uint8_t, 16>;

inline std::string in_hex(const content_digest& digest) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  hex.reserve(2 * digest.size());
  for (const unsigned byte : digest)
    hex.append({digits[byte >> 4U], digits[byte & 15U]});
  return hex;
}

/// Digests a series of fields. A text is followed by its size, so moving bytes
/// from one field to the next changes the digest.
class content_hasher {
public:
  content_hasher() { sha256_init(&state_); }

  /// Adds bytes to a text that the caller will end by adding its size.
  content_hasher& add_bytes(std::string_view bytes) {
    if (!bytes.empty())
      sha256_update(&state_, bytes.size(),
                    reinterpret_cast<const std::uint8_t*>(bytes.data()));
    return *this;
  }

  content_hasher& add(std::string_view text) {
    return add_bytes(text).add(text.size());
  }

  content_hasher& add(std::uint64_t number) {
    std::array<std::uint8_t, 8> bytes{};
    for (unsigned at = 0; at < bytes.size(); ++at)
      bytes[at] = static_cast<std::uint8_t>(number >> (8 * at));
    sha256_update(&state_, bytes.size(), bytes.data());
    return *this;
  }

  content_hasher& add(const content_digest& digest) {
    sha256_update(&state_, digest.size(), digest.data());
    return *this;
  }

  content_digest finish() {
    content_digest digest{};
    sha256_digest(&state_, digest.size(), digest.data());
    return digest;
  }

private:
  sha256_ctx state_{};
};

} // namespace troupe::core
