#include "flows/overflow.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "messages/interfaces/token_estimate.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

/// Of a result that the model has not yet seen, less would be no use.
constexpr std::size_t least_of_a_new_result = 256;

constexpr std::size_t bulk_of_an_image = tokens_of_an_image * bytes_in_a_token;

std::size_t size_of(const chat_message& message) {
  const auto images = std::ranges::count_if(message.content.parts(), is_image);
  return text_size(message.content) +
         static_cast<std::size_t>(images) * bulk_of_an_image;
}

/// Keeps `kept` bytes of a part, half from each end. Gives the bytes saved.
std::size_t cut(chat_part& part, std::size_t kept) {
  if (is_image(part)) {
    part = {share("\n[an image, left out to fit]")};
    return bulk_of_an_image;
  }
  const auto text = text_in(part);
  auto shorter = fmt::format(
      "{}[left out to fit]{}", without_cut_end(text.substr(0, kept / 2)),
      without_cut_start(text.substr(text.size() - kept / 2)));
  if (shorter.size() >= text.size())
    return 0;
  const auto saved = text.size() - shorter.size();
  part.text = share(std::move(shorter));
  return saved;
}

/// Keeps `kept` bytes of a result, shared among its parts by their sizes.
void cut(chat_message& result, std::size_t kept,
         events::context_shortened& total) {
  const auto size = size_of(result);
  if (size <= kept)
    return;
  std::size_t saved = 0;
  const auto parts = result.content.parts();
  for (auto& part : parts)
    // A short text after the result is one of troupe's notices.
    if (&part == parts.data() || is_image(part) ||
        text_in(part).size() >= least_of_a_new_result)
      saved += cut(part, kept * text_in(part).size() / size);
  total.tool_results += saved > 0 ? 1 : 0;
  total.bytes += saved;
}

/// What an old call wrote is in the workspace, and need not be here too.
void cut(tool_call& call, events::context_shortened& total) {
  auto arguments = parse_json(call.arguments).value_or(value::object());
  for (auto& argument : arguments)
    if (argument.is_string() &&
        argument.get_ref<std::string&>().size() > least_of_a_new_result)
      argument =
          excerpt(argument.get_ref<std::string&>(), 40) + "[left out to fit]";
  if (auto shorter = to_json(arguments);
      shorter.size() + 100 < call.arguments.size()) {
    total.bytes += call.arguments.size() - shorter.size();
    call.arguments = std::move(shorter);
  }
}

} // namespace

events::context_shortened shorten(std::vector<chat_message>& messages,
                                  std::size_t prompt) {
  std::size_t latest_results = 0;
  std::size_t bulk = 0;
  for (std::size_t at = 0; at < messages.size(); ++at) {
    if (messages[at].from != speaker::tool)
      latest_results = at + 1;
    bulk += size_of(messages[at]);
  }

  events::context_shortened total;
  const auto wants_more = [&] { return total.bytes < bulk / 2; };
  for (auto at = prompt; at < latest_results && wants_more(); ++at)
    if (messages[at].from == speaker::tool)
      cut(messages[at], 0, total);
  if (total.bytes > 0)
    return total;
  for (auto at = prompt; at < latest_results; ++at)
    for (auto& call : messages[at].calls)
      cut(call, total);
  if (total.bytes > 0)
    return total;

  std::size_t kept_from = 1;
  for (; kept_from + 2 <= prompt && wants_more(); kept_from += 2) {
    ++total.exchanges;
    total.bytes +=
        1 + size_of(messages[kept_from]) + size_of(messages[kept_from + 1]);
  }
  if (total.exchanges > 0) {
    messages.erase(messages.begin() + 1,
                   messages.begin() + static_cast<std::ptrdiff_t>(kept_from));
    return total;
  }

  for (auto at = latest_results; at < messages.size(); ++at)
    if (const auto half = size_of(messages[at]) / 2;
        half >= least_of_a_new_result)
      cut(messages[at], half, total);
  return total;
}

} // namespace troupe::core
