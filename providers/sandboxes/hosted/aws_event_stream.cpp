#include "providers/sandboxes/hosted/aws_event_stream.hpp"

#include <array>

#include "messages/text/checksum.hpp"

namespace troupe::core::hosted {
namespace {

constexpr std::size_t checksum_size = 4;
constexpr std::size_t prelude_size = 8 + checksum_size;

std::size_t big_endian(std::string_view bytes) {
  std::size_t number = 0;
  for (const char digit : bytes)
    number = number << 8U | static_cast<std::uint8_t>(digit);
  return number;
}

bool ends_in_its_checksum(std::string_view bytes) {
  const auto covered = bytes.size() - checksum_size;
  return crc32_of(bytes.substr(0, covered)) ==
         big_endian(bytes.substr(covered));
}

bool read_headers(std::string_view rest, aws_event& into) {
  constexpr std::size_t bytes_type = 6;
  constexpr std::size_t text_type = 7;
  // The size of a value, by its type. For bytes and text, that is the size of
  // the length in front.
  constexpr std::array<std::size_t, 10> sizes{0, 0, 1, 2, 4, 8, 2, 2, 8, 16};
  bool fits = true;
  const auto take = [&](std::size_t size) {
    const auto taken = rest.substr(0, size);
    fits = fits && taken.size() == size;
    rest.remove_prefix(taken.size());
    return taken;
  };
  while (!rest.empty()) {
    const std::string name{take(big_endian(take(1)))};
    const auto type = big_endian(take(1));
    if (type >= sizes.size())
      return false;
    auto content = take(sizes.at(type));
    if (type == bytes_type || type == text_type)
      content = take(big_endian(content));
    if (type == text_type)
      into.headers[name] = content;
  }
  return fits;
}

} // namespace

outcome<std::vector<aws_event>> aws_events_in(std::string_view stream) {
  const auto cut =
      api_failure(api_error_kind::unsure, "its event stream was cut");
  const auto damaged =
      api_failure(api_error_kind::unsure, "its event stream is damaged");
  std::vector<aws_event> events;
  while (!stream.empty()) {
    if (stream.size() < prelude_size)
      return cut;
    const auto size = big_endian(stream.substr(0, 4));
    const auto headers_size = big_endian(stream.substr(4, 4));
    const auto overhead = prelude_size + headers_size + checksum_size;
    if (!ends_in_its_checksum(stream.substr(0, prelude_size)) ||
        size < overhead)
      return damaged;
    if (size > stream.size())
      return cut;
    auto& event = events.emplace_back();
    if (!ends_in_its_checksum(stream.substr(0, size)) ||
        !read_headers(stream.substr(prelude_size, headers_size), event))
      return damaged;
    event.payload = stream.substr(prelude_size + headers_size, size - overhead);
    stream.remove_prefix(size);
  }
  return events;
}

} // namespace troupe::core::hosted
