#include "providers/models/fit_message.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "messages/values/digest.hpp"
#include "providers/models/request_common.hpp"

namespace troupe::core {
namespace {

constexpr std::size_t longest_name = 64;

bool is_fit_for_a_name(char next) {
  return (next >= 'a' && next <= 'z') || (next >= 'A' && next <= 'Z') ||
         (next >= '0' && next <= '9') || next == '_' || next == '-';
}

/// A model may garble a name. The call's result has already told it so.
void fit_name(std::string& name, const owned_request& asked) {
  if (asked.offers(name))
    return;
  name.resize(std::clamp<std::size_t>(name.size(), 1, longest_name));
  std::ranges::replace_if(
      name, [](char next) { return !is_fit_for_a_name(next); }, '_');
}

/// Some chat servers need their own odd ids back, such as `functions.f:0`.
bool is_fit_id(std::string_view id, const wire_format& format) {
  if (&format == &messages_format)
    return !id.empty() && std::ranges::all_of(id, is_fit_for_a_name);
  return !id.empty() && (&format == &chat_format || id.size() <= 64) &&
         std::ranges::all_of(
             id, [](char next) { return next > ' ' && next < '\x7f'; });
}

/// Nine letters and digits suit every server. A call and its result get the
/// same id, and an id that two replies share becomes two.
void fit_id(std::string& id, std::size_t reply, const wire_format& format,
            quirks server) {
  if (server.has(quirk::plain_ids) || !is_fit_id(id, format))
    id = fmt::format("{:09x}", stable_digest(fmt::format("{} {}", reply, id)) %
                                   (1ULL << 36U));
}

void leave_out_images(chat_content& content, quirks server) {
  for (auto& part : content.parts())
    if (is_image(part))
      part = {share(server.has(quirk::no_images)
                        ? "\n[An image is left out here: this model cannot "
                          "see images.]"
                        : "\n[An image is left out here: the model's server "
                          "refused it.]")};
}

bool is_own_state(const chat_message& message, const owned_request& asked) {
  return message.provider_state &&
         text_field(*message.provider_state, "origin") == asked.origin;
}

} // namespace

chat_message fit_to_send(chat_message message, message_place place,
                         const wire_format& format,
                         const request_terms& terms) {
  const auto& server = terms.server;
  if (server.has(quirk::no_images) || place.number < terms.left_out.images ||
      message.from == speaker::assistant)
    leave_out_images(message.content, server);
  if (!is_own_state(message, terms.asked) ||
      place.number < terms.left_out.thinking)
    message.provider_state = nullptr;
  for (auto& call : message.calls) {
    fit_name(call.name, terms.asked);
    fit_id(call.id, place.last_reply, format, server);
  }
  if (message.from == speaker::tool)
    fit_id(message.answers, place.last_reply, format, server);
  if (message.calls.empty() && !has_images(message.content) &&
      (message.from == speaker::tool ? text_size(message.content) == 0
                                     : is_blank(message.content.parts()))) {
    message.content = share("(empty)");
    // Servers refuse reasoning that leads to nothing.
    message.provider_state = nullptr;
  }
  // The words stay on later turns, or the thinking after them would be stale.
  if (server.has(quirk::no_forced_call) &&
      place.number + 1 == terms.asked.call_required_at)
    message.content.append({share("\n\nBegin by calling one of your tools.")});
  return message;
}

bool sends_images(const request_terms& terms) {
  return !terms.server.has(quirk::no_images) &&
         terms.asked.any_message(
             [](const chat_message& each) { return has_images(each.content); },
             terms.left_out.images);
}

bool sends_thinking(const request_terms& terms) {
  return terms.asked.any_message(
      [&](const chat_message& each) { return is_own_state(each, terms.asked); },
      terms.left_out.thinking);
}

} // namespace troupe::core
