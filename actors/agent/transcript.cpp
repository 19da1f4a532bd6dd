#include "actors/agent/transcript.hpp"

#include <algorithm>

#include "flows/overflow.hpp"
#include "flows/request_digest.hpp"

namespace troupe::core {
namespace {

/// A short history is cheap to build, and the branches of a wide fan-out should
/// not each keep an encoded request.
constexpr std::size_t fewest_messages_handed_on = 16;

bool has_the_same_text(const chat_content& one, const chat_content& other) {
  return std::ranges::equal(one.parts(), other.parts(), {}, text_in, text_in);
}

} // namespace

std::shared_ptr<transcript> transcript::open(const history& earlier,
                                             const void* agent,
                                             chat_content system) {
  auto opened = agent != nullptr ? earlier.take_transcript(agent) : nullptr;
  if (!opened) {
    opened = std::make_shared<transcript>();
    opened->request.messages.reserve(2);
    opened->request.messages.push_back({speaker::system});
    if (agent != nullptr)
      for (auto& each : earlier.of(agent)) {
        opened->add({speaker::user, std::move(each.prompt)});
        opened->add({speaker::assistant, std::move(each.reply)});
        opened->forgotten_ = opened->to_forget_ = each.forgotten;
      }
  }
  auto& messages = opened->request.messages;
  if (!has_the_same_text(messages.front().content, system)) {
    opened->unread_bytes_ += text_size(system);
    opened->is_system_read_ = false;
    messages.front().content = std::move(system);
  }
  opened->prompt_at_ = messages.size();
  return opened;
}

void transcript::add(chat_message message) {
  unread_bytes_ += sizeof message;
  for (const auto& part : message.content.parts())
    unread_bytes_ += text_in(part).size() + base64_in(part).size();
  for (const auto& call : message.calls)
    unread_bytes_ += call.arguments.size();
  request.messages.push_back(std::move(message));
}

void transcript::add_notice(std::string text) {
  if (!text.empty())
    request.messages.back().content.append({share(std::move(text))});
}

void transcript::catch_up(bool digests) {
  auto& messages = request.messages;
  if (digests && !std::exchange(is_system_read_, true))
    system_digest_ = digest_of({}, messages.front());
  for (; digests && read_ < messages.size(); ++read_) {
    if (read_ == prompt_at_)
      chain_before_prompt_ = chain_;
    chain_ = digest_of(chain_, messages[read_]);
  }
  const auto dropped = 2 * std::exchange(to_forget_, 0);
  messages.erase(messages.begin() + 1,
                 messages.begin() + 1 + static_cast<std::ptrdiff_t>(dropped));
  prompt_at_ -= dropped;
  read_ = messages.size();
  unread_bytes_ = 0;
}

events::context_shortened transcript::shorten() {
  const auto cut = core::shorten(request.messages, prompt_at_);
  forgotten_ += cut.exchanges;
  prompt_at_ -= 2 * cut.exchanges;
  read_ = request.messages.size();
  return cut;
}

void transcript::forget(std::size_t count) {
  const auto held = (prompt_at_ - 1) / 2 - to_forget_;
  const auto more = std::min(count - std::min(count, forgotten_), held);
  forgotten_ += more;
  to_forget_ += more;
}

bool transcript::close(const history::exchange& ended) {
  if (prompt_at_ < fewest_messages_handed_on && forgotten_ == 0)
    return false;
  if (read_ > prompt_at_) {
    read_ = prompt_at_;
    chain_ = chain_before_prompt_;
  }
  request.messages.resize(prompt_at_);
  request.tools.clear();
  add({speaker::user, ended.prompt});
  add({speaker::assistant, ended.reply});
  return true;
}

} // namespace troupe::core
