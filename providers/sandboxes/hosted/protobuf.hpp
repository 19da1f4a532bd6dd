#pragma once

// Protocol Buffers by field number, with no schema and no generated code.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::core::hosted {

/// A message being written. Zero values are written too, as `optional` fields
/// need.
class proto {
public:
  proto& text(std::uint32_t tag, std::string_view bytes);
  proto& part(std::uint32_t tag, const proto& inner);
  /// Writes an integer, a `bool` or an enum.
  proto& number(std::uint32_t tag, std::uint64_t count);
  proto& float32(std::uint32_t tag, float amount);
  proto& float64(std::uint32_t tag, double amount);

  const std::string& bytes() const { return bytes_; }

private:
  std::string bytes_;
};

/// A message that was received. An absent field reads as zero or as empty, and
/// a field that comes twice reads as its last value.
class proto_fields {
public:
  proto_fields() = default;
  explicit proto_fields(std::string_view bytes);

  /// False if the message was absent or malformed. Such a message has no
  /// fields.
  explicit operator bool() const { return is_sound_; }

  bool has(std::uint32_t tag) const;
  std::string text(std::uint32_t tag) const;
  proto_fields part(std::uint32_t tag) const;
  std::int64_t number(std::uint32_t tag) const;
  /// Reads a `float` or a `double`.
  double real(std::uint32_t tag) const;

  /// Reads a repeated field.
  std::vector<proto_fields> parts(std::uint32_t tag) const;

private:
  struct entry {
    std::uint32_t tag = 0;
    std::int64_t number = 0;
    double real = 0;
    std::string text;
  };

  const entry& last(std::uint32_t tag) const;

  std::vector<entry> entries_;
  bool is_sound_ = false;
};

} // namespace troupe::core::hosted
