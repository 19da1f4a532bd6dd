#include "providers/models/request_body.hpp"

#include <algorithm>

#include "messages/interfaces/token_estimate.hpp"
#include "providers/models/fit_message.hpp"

namespace troupe::core {
namespace {

std::shared_ptr<const encoded_tools> encode_tools(const wire_format& format,
                                                  const request_terms& terms) {
  auto made = std::make_shared<encoded_tools>(
      encoded_tools{terms.asked.tools, &format});
  for (const auto& offered : *made->specs)
    made->tokens += tokens_in(offered);
  if (!made->specs->empty()) {
    json_writer out{made->bytes, 4096, true};
    format.encoder->write_tools(out, *made->specs);
    out.flush();
  }
  terms.cache->add_tools(made);
  return made;
}

/// Leaves room for escapes, but none for the texts that get their own pieces.
std::size_t expected_size(std::span<const chat_message> messages) {
  std::size_t size = 0;
  for (const auto& message : messages) {
    size += 128;
    for (const auto& part : message.content.parts())
      if (const auto bytes = text_in(part).size();
          message.from == speaker::tool ||
          bytes < encoding_cache::shortest_shared)
        size += bytes;
    for (const auto& call : message.calls)
      size += 128 + call.arguments.size();
  }
  return size + size / 8;
}

bool is_the_system_s(const chat_message& message) {
  return message.from == speaker::system;
}

/// Whether all that comes before the first passage is as it was.
bool has_the_same_head(const owned_request& now, const owned_request& before,
                       std::size_t passages_kept) {
  const auto has_system_text = [](const owned_request::passage& added) {
    return std::ranges::any_of(*added, is_the_system_s);
  };
  return passages_kept == before.passages.size() && now.tools == before.tools &&
         now.choice == before.choice &&
         now.output_schema == before.output_schema &&
         std::ranges::none_of(std::span{now.passages}.subspan(passages_kept),
                              has_system_text);
}

} // namespace

request_body::request_body(const wire_format& format,
                           const request_terms& terms,
                           const earlier_turn* earlier,
                           std::shared_ptr<const encoded_tools> tools)
    : format_(&format), server_(terms.server), left_out_(terms.left_out),
      tools_(tools && tools->format == &format ? std::move(tools)
                                               : encode_tools(format, terms)) {
  const auto& asked = terms.asked;
  std::size_t kept = 0;
  if (earlier != nullptr && earlier->body.suits(format, server_, left_out_) &&
      (!server_.has(quirk::no_forced_call) ||
       earlier->asked.call_required_at == asked.call_required_at))
    kept = static_cast<std::size_t>(
        std::ranges::mismatch(asked.passages, earlier->asked.passages).in1 -
        asked.passages.begin());

  ends_.reserve(asked.passages.size());
  pieces_.reserve((kept > 0 ? earlier->body.pieces_.size() : 4) + 2);
  if (kept > 0) {
    const auto& before = earlier->body;
    const auto adopt = [](auto& into, auto leading) {
      into.insert(into.end(), leading.begin(), leading.end());
    };
    adopt(ends_, std::span{before.ends_}.first(kept));
    const std::span pieces{before.pieces_};
    if (end().last && has_the_same_head(asked, earlier->asked, kept))
      adopt(pieces_, pieces.first(before.head_size_));
    else
      write_head(terms);
    head_size_ = pieces_.size();
    adopt(pieces_, pieces.subspan(before.head_size_, end().pieces));
  } else {
    write_head(terms);
    head_size_ = pieces_.size();
  }
  for (const auto& added : std::span{asked.passages}.subspan(kept))
    write_passage(*added, terms);
  json_writer out{pieces_, 0, true};
  format.encoder->write_ending(out, end().last, terms);
  out.flush();
}

void request_body::write_head(const request_terms& terms) {
  auto settings = to_json(format_->encoder->settings(terms));
  settings.pop_back(); // The conversation goes in the same object.
  // Something must come before the comma that follows.
  if (settings == "{")
    settings += R"("model":"")";
  pieces_.push_back(std::make_shared<const std::string>(std::move(settings)));
  pieces_.insert(pieces_.end(), tools_->bytes.begin(), tools_->bytes.end());
  json_writer out{pieces_, 1024, true};
  format_->encoder->write_opening(out, terms);
  // The first passage is the same with or without a system text before it.
  if (terms.asked.any_message(
          [](const chat_message& each) { return !is_the_system_s(each); }))
    out.next("");
  out.flush();
}

void request_body::write_passage(const std::vector<chat_message>& messages,
                                 const request_terms& terms) {
  auto at = end();
  std::vector<chat_message> fit;
  fit.reserve(messages.size());
  for (const auto& message : messages) {
    at.tokens += tokens_in(message);
    at.tokens_of_text += tokens_in(text_size(message.content), message.calls);
    if (message.from == speaker::assistant)
      at.last_reply = at.messages;
    if (!is_the_system_s(message))
      fit.push_back(
          fit_to_send(message, {at.messages, at.last_reply}, *format_, terms));
    ++at.messages;
  }
  if (!fit.empty()) {
    json_writer out{pieces_, expected_size(fit), at.last.has_value()};
    format_->encoder->write_turns(out, fit, at.last, terms);
    out.flush();
    at.last = fit.back().from;
  }
  at.pieces = pieces_.size() - head_size_;
  ends_.push_back(at);
}

} // namespace troupe::core
