#pragma once

// Writes and reads the frames whose fields `protocol.hpp` lists.

#include "providers/guest/protocol.hpp"

namespace troupe::core::wire {

template <class T>
concept number = std::is_integral_v<T> || std::is_enum_v<T>;

template <class T>
concept record = requires(T& x) {
  fields(x);
};

/// Content of one part travels as that part's text, as in every release. This
/// size, which no text can have, announces a list of several parts instead.
inline constexpr std::uint64_t several_parts = std::uint64_t{1} << 32U;

/// Appends fields to a buffer. Numbers take seven bits a byte, low bits first.
class encoder {
public:
  explicit encoder(std::string& out) : out_(out) {}

  template <number T>
  void put(T content) {
    auto rest = static_cast<std::uint64_t>(content);
    for (; rest >= 0x80; rest >>= 7U)
      out_ += static_cast<char>(rest | 0x80U);
    out_ += static_cast<char>(rest);
  }

  void put(std::string& text) {
    put(text.size());
    out_ += text;
  }

  void put(message_content<std::string>& content) {
    const auto parts = content.parts();
    if (parts.size() > 1) {
      put(several_parts);
      put(parts.size());
    }
    for (auto& part : parts)
      put(part);
  }

  template <class T>
  void put(std::vector<T>& items) {
    put(items.size());
    for (auto& item : items)
      put(item);
  }

  template <class T>
  void put(std::optional<T>& maybe) {
    put(maybe.has_value());
    if (maybe)
      put(*maybe);
  }

  template <class... Ts>
  void put(std::variant<Ts...>& choice) {
    put(choice.index());
    std::visit([this](auto& chosen) { this->put(chosen); }, choice);
  }

  template <class... Ts>
  void put(added<Ts...>& later) {
    if (later.parts != std::tuple<Ts...>{})
      std::apply([&](auto&... parts) { (this->put(parts), ...); }, later.parts);
  }

  template <record T>
  void put(T& whole) {
    std::apply([&](auto&&... parts) { (this->put(parts), ...); },
               fields(whole));
  }

private:
  std::string& out_;
};

/// Reads what `encoder` wrote, and trusts no size in the input.
class decoder {
public:
  explicit decoder(std::string_view in) : in_(in) {}

  bool at_end() const { return in_.empty(); }

  template <number T>
  bool get(T& content) {
    std::uint64_t sum = 0;
    for (unsigned shift = 0; shift < 64 && !in_.empty(); shift += 7) {
      const std::uint64_t byte = static_cast<unsigned char>(in_.front());
      in_.remove_prefix(1);
      sum |= (byte & 0x7FU) << shift;
      if (byte < 0x80) {
        content = static_cast<T>(sum);
        // A number that does not fit its field is refused, not cut.
        return static_cast<std::uint64_t>(content) == sum;
      }
    }
    return false;
  }

  bool get(std::string& text) {
    std::size_t size = 0;
    if (!get(size) || size > in_.size())
      return false;
    text = in_.substr(0, size);
    in_.remove_prefix(size);
    return true;
  }

  bool get(message_content<std::string>& content) {
    const auto start = in_;
    if (std::uint64_t size = 0; !get(size) || size != several_parts) {
      in_ = start;
      return get(content.parts().front());
    }
    std::vector<content_part<std::string>> parts;
    if (!get(parts) || parts.size() < 2)
      return false;
    content.parts().front() = std::move(parts.front());
    for (auto& part : std::span{parts}.subspan(1))
      content.append(std::move(part));
    return true;
  }

  template <class T>
  bool get(std::vector<T>& items) {
    // An item may be far larger in memory than on the wire.
    constexpr std::size_t most_items = (512U << 20U) / sizeof(T);
    std::size_t count = 0;
    if (!get(count) || count > most_items)
      return false;
    for (; count > 0; --count)
      if (!get(items.emplace_back()))
        return false;
    return true;
  }

  template <class T>
  bool get(std::optional<T>& maybe) {
    bool present = false;
    return get(present) && (!present || get(maybe.emplace()));
  }

  template <class... Ts>
  bool get(std::variant<Ts...>& choice) {
    std::size_t wanted = 0;
    std::size_t index = 0;
    return get(wanted) &&
           ((index++ == wanted && get(choice.template emplace<Ts>())) || ...);
  }

  template <class... Ts>
  bool get(added<Ts...>& later) {
    return at_end() ||
           std::apply([&](auto&... parts) { return (this->get(parts) && ...); },
                      later.parts);
  }

  template <record T>
  bool get(T& whole) {
    return std::apply(
        [&](auto&&... parts) { return (this->get(parts) && ...); },
        fields(whole));
  }

private:
  std::string_view in_;
};

/// Appends one frame. If the frame would be too large, appends nothing and
/// returns false.
template <class Message>
bool append_frame(std::string& out, Message message) {
  const auto start = out.size();
  out.append(4, '\0');
  encoder{out}.put(message);
  const auto size = out.size() - start - 4;
  if (size > largest_frame) {
    out.resize(start);
    return false;
  }
  for (unsigned byte = 0; byte < 4; ++byte)
    out[start + byte] = static_cast<char>(size >> (8 * byte));
  return true;
}

/// Appends an answer or a refusal, so that no call goes unanswered.
inline void append_reply(std::string& out, request_id id, sandbox_reply reply) {
  if (!reply)
    append_frame(out, response{refusal{id, std::move(reply.error())}});
  else if (!append_frame(out, response{answer{id, std::move(*reply)}}))
    append_frame(out, response{refusal{
                          id, {.message = "the answer is too large to send"}}});
}

/// Cuts a stream into messages, however the stream was split on the way.
template <class Message>
class frame_reader {
public:
  /// Calls `handle` with each whole message. Returns false if the stream is
  /// corrupt.
  template <class Handle>
  bool feed(std::string_view bytes, Handle handle) {
    // Most reads hold whole frames, and those are decoded where they lie.
    const bool buffered = !partial_.empty();
    if (buffered)
      bytes = partial_.append(bytes);
    while (bytes.size() >= 4) {
      std::size_t size = 0;
      for (unsigned byte = 0; byte < 4; ++byte)
        size |= std::size_t{static_cast<unsigned char>(bytes[byte])}
                << (8 * byte);
      if (size > largest_frame)
        return false;
      if (bytes.size() - 4 < size)
        break;
      Message message;
      decoder frame{bytes.substr(4, size)};
      if (!frame.get(message) || !frame.at_end())
        return false;
      bytes.remove_prefix(4 + size);
      handle(std::move(message));
    }
    if (buffered)
      partial_.erase(0, partial_.size() - bytes.size());
    else
      partial_ = bytes;
    return true;
  }

private:
  std::string partial_;
};

} // namespace troupe::core::wire
