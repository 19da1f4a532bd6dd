#pragma once

// The framing that gRPC and streaming Connect share: one byte of flags, a
// length of four bytes, big-endian, and then the message.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace troupe::core::hosted {

struct envelope {
  static constexpr std::size_t head_size = 5;

  std::uint8_t flags = 0;
  std::string message;
};

inline std::string enveloped(std::string_view message) {
  std::string bytes(1, '\0');
  for (const int shift : {24, 16, 8, 0})
    bytes += static_cast<char>(message.size() >> shift);
  return bytes.append(message);
}

/// Finds the envelopes in a stream, however the stream was split on its way.
class envelope_reader {
public:
  explicit envelope_reader(std::size_t longest = std::size_t{16} << 20)
      : longest_(longest) {}

  void feed(std::string_view bytes) {
    if (overflowed_)
      return;
    held_.erase(0, taken_);
    taken_ = 0;
    held_ += bytes;
  }

  /// Returns nothing if the next envelope is not yet whole, or is too long.
  std::optional<envelope> next() {
    const auto rest = std::string_view{held_}.substr(taken_);
    if (rest.size() < envelope::head_size)
      return std::nullopt;
    std::size_t size = 0;
    for (const char digit : rest.substr(1, 4))
      size = size << 8 | static_cast<std::uint8_t>(digit);
    overflowed_ = size > longest_;
    if (overflowed_ || rest.size() - envelope::head_size < size)
      return std::nullopt;
    taken_ += envelope::head_size + size;
    return envelope{static_cast<std::uint8_t>(rest[0]),
                    std::string{rest.substr(envelope::head_size, size)}};
  }

  /// Whether an envelope announced more than `longest`, after which nothing is
  /// read.
  bool overflowed() const { return overflowed_; }

  /// Whether bytes are left over, as when a stream was cut within an envelope.
  bool has_leftovers() const { return taken_ < held_.size(); }

private:
  std::size_t longest_;
  std::string held_;
  std::size_t taken_ = 0;
  bool overflowed_ = false;
};

} // namespace troupe::core::hosted
