#pragma once

#include <cstdint>
#include <string_view>

#include <zlib.h>

namespace troupe::core {

/// Returns the CRC-32 of `bytes`, continuing from the checksum `before`.
inline std::uint32_t crc32_of(std::string_view bytes,
                              std::uint32_t before = 0) {
  // zlib takes a null pointer to mean "start again".
  if (bytes.empty())
    return before;
  return static_cast<std::uint32_t>(::crc32_z(
      before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

} // namespace troupe::core
