#include "flows/request_digest.hpp"

#include <atomic>

namespace troupe::core {
namespace {

/// A prompt keeps a value of this size as a part that branches share.
constexpr std::size_t smallest_digested_apart = 4096;

/// The digest of a large text that was seen lately.
struct remembered_digest {
  std::atomic_flag is_in_use;
  std::weak_ptr<const value> text;
  content_digest digest{};
};

constinit std::array<remembered_digest, 61> remembered_digests;

/// Reads a text once, however many branches share it. A thread that finds the
/// text's entry in use does without it, and so never waits.
content_digest digest_of_shared(const shared_value& text) {
  auto& entry = remembered_digests[std::hash<shared_value>{}(text) %
                                   remembered_digests.size()];
  const auto if_free = [&entry](const auto& use) {
    if (entry.is_in_use.test_and_set(std::memory_order_acquire))
      return;
    use();
    entry.is_in_use.clear(std::memory_order_release);
  };
  std::optional<content_digest> digest;
  if_free([&] {
    if (entry.text.lock() == text)
      digest = entry.digest;
  });
  if (digest)
    return *digest;
  const auto made = content_hasher{}.add(text_of(text)).finish();
  if_free([&] {
    entry.text = text;
    entry.digest = made;
  });
  return made;
}

} // namespace

content_digest digest_of(const agent& who) {
  const auto& llm = who.llm;
  const auto or_null = [](const auto& maybe) {
    return maybe ? value(*maybe) : value{};
  };
  // A script, or a model of the application's, is told who asks.
  const auto settings =
      value::array({llm.name, llm.base_url, llm.api, or_null(llm.temperature),
                    or_null(llm.max_tokens), or_null(llm.extra_body),
                    or_null(llm.script), llm.script || llm.own ? who.id : ""});
  return content_hasher{}.add(to_json(settings)).finish();
}

content_digest digest_of(const tool_spec& offered) {
  return content_hasher{}
      .add(offered.name)
      .add(offered.description)
      .add(to_json(offered.parameters))
      .finish();
}

content_digest digest_of(const content_digest& before,
                         const chat_message& next) {
  content_hasher hasher;
  hasher.add(before);
  // Small parts count as one text, so where they were split does not matter.
  std::uint64_t joined = 0;
  std::uint64_t set_apart = 0;
  for (const auto& part : next.content.parts()) {
    const auto text = text_in(part);
    if (!part.text ||
        (!is_image(part) && text.size() < smallest_digested_apart)) {
      hasher.add_bytes(text);
      joined += text.size();
      continue;
    }
    hasher.add(std::exchange(joined, 0))
        .add(digest_of_shared(part.text))
        .add(static_cast<std::uint64_t>(part.image));
    ++set_apart;
  }
  hasher.add(joined).add(set_apart);
  for (const auto& call : next.calls)
    hasher.add(call.name).add(call.arguments);
  return hasher.add(next.calls.size())
      .add(static_cast<std::uint64_t>(next.from) * 2 + (next.failed ? 1 : 0))
      .finish();
}

} // namespace troupe::core
