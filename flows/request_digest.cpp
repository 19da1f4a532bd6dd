#include "flows/request_digest.hpp"

namespace troupe::core {
namespace {

/// The branches of a fan-out share a large text, so each thread remembers the
/// last one that it read.
content_digest digest_of_large(const shared_value& text) {
  thread_local std::weak_ptr<const value> known;
  thread_local content_digest digest{};
  if (known.lock() != text) {
    digest = content_hasher{}.add(text_of(text)).finish();
    known = text;
  }
  return digest;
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
    if (!is_image(part) && text.size() <= most_digested_on_an_actor) {
      hasher.add_bytes(text);
      joined += text.size();
      continue;
    }
    hasher.add(std::exchange(joined, 0))
        .add(is_image(part) ? content_hasher{}.add(base64_in(part)).finish()
                            : digest_of_large(part.text))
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
