#pragma once

#include <array>
#include <atomic>

#include "providers/models/json_writer.hpp"
#include "providers/models/owned_request.hpp"

namespace troupe::core {

struct wire_format;

/// A list of tools, and its bytes in one format.
struct encoded_tools {
  std::shared_ptr<const std::vector<tool_spec>> specs;
  const wire_format* format = nullptr;
  body_pieces bytes;
  std::uint64_t tokens = 0;
};

/// Lets the branches that run one agent encode and hold only once what they all
/// send: the tools, and any long text. Any thread may use the cache, and none
/// waits for it. A thread that finds it busy makes its own copy.
class encoding_cache {
public:
  /// A shorter text is not worth a piece of its own.
  static constexpr std::size_t shortest_shared = 4096;

  /// Returns a text as it stands between the quotes of a JSON string.
  body_piece escaped(const shared_value& text);

  /// Returns the list that equals `wanted`, if one was added lately.
  std::shared_ptr<const encoded_tools>
  find_tools(const std::vector<const tool_spec*>& wanted);
  void add_tools(std::shared_ptr<const encoded_tools> made);

private:
  /// The cache keeps neither a text nor its escaped form alive.
  struct known_text {
    std::weak_ptr<const value> text;
    std::weak_ptr<const std::string> escaped;
  };

  template <class Work>
  void unless_busy(Work work);

  std::atomic_flag is_busy_;
  std::array<known_text, 16> texts_;
  std::array<std::shared_ptr<const encoded_tools>, 4> tools_;
};

} // namespace troupe::core
