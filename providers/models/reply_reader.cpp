#include "providers/models/reply_reader.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "providers/models/json_view.hpp"
#include "providers/models/server_errors.hpp"

namespace troupe::core {
namespace {

/// More is kept than is ever shown, so that a key is not cut before it is
/// redacted.
constexpr std::size_t longest_quote = 4096;

/// An unfinished event that is larger than this cannot be a ping.
constexpr std::size_t largest_ping = 4096;

constexpr std::string_view last_data = "[DONE]";

/// Estimates the memory that a value takes.
std::size_t weight_of(const value& part) {
  std::size_t weight = 64;
  if (part.is_string())
    weight += part.get_ref<const std::string&>().size();
  else if (part.is_object())
    for (const auto& [name, inner] : part.get_ref<const value::object_t&>())
      weight += name.size() + weight_of(inner);
  else if (part.is_array())
    for (const auto& inner : part)
      weight += weight_of(inner);
  return weight;
}

bool is_an_error(json_view said) {
  bool has_members = false;
  said.for_each_member(
      [&](std::string_view, json_view) { has_members = true; });
  return has_members || !said.text().empty();
}

std::string with_words(std::string failure, std::string_view words) {
  if (words = trim(words); !words.empty())
    failure.append(": ").append(excerpt(words, longest_quote));
  return failure;
}

model_failure too_large(std::size_t limit) {
  return {
      {fault::refused, fmt::format("its reply is over {} MiB", limit >> 20)}};
}

/// Normalises arguments whose meaning is clear, such as `null` or an object
/// inside a string. Broken JSON is not repaired.
void normalise_arguments(std::string& arguments, bool may_be_cut) {
  const auto written = trim(arguments);
  // If the token limit may have cut the call, missing arguments do not mean
  // `{}`.
  if ((written.empty() && !may_be_cut) || written == "null") {
    arguments = "{}";
  } else if (written.starts_with('"')) {
    const auto inner = parse_json(written);
    if (inner && is_json_object(to_text(*inner)))
      arguments = to_text(*inner);
  }
}

} // namespace

reply_reader::reply_reader(const owned_request& asked)
    : asked_(asked), events_([this](auto data) { take_data(data); }) {}

bool reply_reader::feed(std::string_view bytes) {
  if (ended_ || failure_)
    return false;
  if ((received_ += bytes.size()) > longest_stream)
    give_up(too_large(longest_stream));
  if (form_ == form::unknown) {
    const auto first = bytes.find_first_not_of(" \t\r\n");
    if (first == bytes.npos)
      return false;
    bytes.remove_prefix(first);
    form_ = bytes[0] == '{' || bytes[0] == '[' ? form::whole : form::stream;
  }
  const auto kept_before = kept_;
  if (form_ == form::whole)
    whole_ += bytes;
  else
    events_.feed(bytes);
  if (!is_recognised_)
    start_ += bytes.substr(0, longest_quote - start_.size());
  if (std::max(whole_.size(), events_.held()) > largest_reply)
    give_up(too_large(largest_reply));
  return form_ == form::whole
             ? !trim(bytes).empty()
             : kept_ > kept_before || events_.held() > largest_ping;
}

void reply_reader::take_data(std::string_view data) {
  if (!data.starts_with('{') || !data.ends_with('}'))
    data = trim(data);
  if (ended_ || failure_ || data.empty())
    return;
  if (data == last_data)
    return end();
  if (growing_ != nullptr && events_.name() == pattern_event_name_)
    if (const auto more = pattern_.text_in(data)) {
      append(*growing_, *more);
      if (kept_ > largest_reply)
        give_up(too_large(largest_reply));
      return;
    }
  growing_ = nullptr;
  if (const auto event = json_view::parse(data)) {
    take_event(*event);
    if (growing_ != nullptr) {
      pattern_.learn(data, growing_name_);
      pattern_event_name_ = events_.name();
    }
  } else if (events_.name() == "error") {
    give_up(read_error(0, value(data)));
  } else if (events_.name() != "ping" && data != "ping" &&
             data != "keep-alive") {
    give_up({{fault::transient, "the reply was not valid JSON"}});
  }
}

void reply_reader::take_event(json_view event) {
  if (ended_ || failure_)
    return;
  const auto [named, said, object] = event.pick("type", "error", "object");
  auto type = named.text();
  if (type.empty())
    type = events_.name();
  if (type == "error" || events_.name() == "error" || is_an_error(said) ||
      object.text() == "error")
    return give_up(read_error(0, event.to_value()));
  is_recognised_ = take(type, event) || is_recognised_;
  if (kept_ > largest_reply)
    give_up(too_large(largest_reply));
}

/// A reply that is not a stream is one object, a list of events, or an event on
/// each line.
void reply_reader::take_whole() {
  if (const auto all = json_view::parse(whole_); !all) {
    for (const auto line : nonblank_lines(whole_))
      take_data(line);
  } else if (all->is_array()) {
    all->for_each_item([this](json_view event) { take_event(event); });
  } else {
    take_event(*all);
  }
}

model_result reply_reader::finish() {
  if (form_ != form::whole)
    events_.finish();
  else if (!failure_)
    take_whole();
  if (failure_)
    return tl::unexpected{*failure_};
  // Bytes after `[DONE]` are dropped, because they were seen only if they came
  // in the same read.
  if (const auto at = start_.find(last_data); ended_ && at != start_.npos)
    start_.resize(at + last_data.size());
  const auto could_be = [this](std::string_view opening) {
    return start_.starts_with(opening) || opening.starts_with(start_);
  };
  if (!is_recognised_ && !could_be("data:") && !could_be("event:") &&
      !could_be("id:") && !could_be("retry:") && !could_be(":"))
    return stopped("its answer is not a model's reply; check the server's "
                   "address: " +
                       start_,
                   fault::refused);
  auto reply = conclude();
  if (!reply)
    return reply;
  reply->served_by = std::move(served_by_);
  return with_whole_calls(std::move(*reply));
}

model_result reply_reader::with_whole_calls(model_reply reply) const {
  std::set<std::string> ids;
  for (auto& call : reply.calls) {
    if (call.name.empty() && reply.hit_token_limit)
      return stopped("the token limit cut a tool call short of its name; raise "
                     "llm.max_tokens",
                     fault::refused);
    if (call.name.empty())
      return stopped("a tool call has no name", fault::transient);
    for (auto number = ids.size();
         call.id.empty() || !ids.insert(call.id).second;) {
      call.id = fmt::format("troupe_{}_{}", asked_.message_count, number++);
      // A shortened conversation may have had this length before, and so this
      // id.
      if (asked_.any_message([&](const chat_message& earlier) {
            return earlier.answers == call.id;
          }))
        call.id.clear();
    }
    normalise_arguments(call.arguments,
                        reply.hit_token_limit && &call == &reply.calls.back());
  }
  return reply;
}

void reply_reader::give_up(model_failure why) {
  if (!failure_)
    failure_ = std::move(why);
}

void reply_reader::append(std::string& kept, std::string_view more) {
  count(more.size());
  kept += more;
}

std::string& reply_reader::append(value& object, std::string_view name,
                                  std::string_view more) {
  if (object.is_object())
    for (auto& [key, text] : object.get_ref<value::object_t&>())
      if (key == name && text.is_string()) {
        append(text.get_ref<std::string&>(), more);
        return text.get_ref<std::string&>();
      }
  count(more.size());
  return (object[std::string{name}] = more).get_ref<std::string&>();
}

value reply_reader::keep(json_view part) {
  auto tree = part.to_value();
  count(weight_of(tree));
  if (kept_ > largest_reply)
    tree = value::object();
  return tree;
}

void reply_reader::take_model(json_view name) {
  if (served_by_.empty() && name.text().size() <= 200)
    served_by_ = name.text();
}

/// OpenRouter gives the cost. If the user has brought a key of their own, that
/// is only OpenRouter's fee, and the vendor's charge is given apart.
void reply_reader::take_cost(json_view usage, token_usage& into) {
  const auto dollars = [](json_view written) {
    const auto number = written.number();
    return number >= 0 && number < 1e9 ? number : std::nullopt;
  };
  const auto cost = dollars(usage["cost"]);
  if (!cost)
    return;
  const auto upstream =
      usage["is_byok"].equals(true)
          ? dollars(usage["cost_details"]["upstream_inference_cost"])
          : std::nullopt;
  into.cost = *cost + upstream.value_or(0);
}

bool reply_reader::has_room_after(std::size_t parts) {
  if (parts >= most_calls)
    give_up({{fault::refused,
              fmt::format("its reply has over {} tool calls or other parts",
                          most_calls)}});
  return parts < most_calls;
}

tl::unexpected<model_failure> cut_short() {
  return stopped("the reply ended before it was complete", fault::transient);
}

tl::unexpected<model_failure> stopped(std::string why, fault kind,
                                      model_error_kind remedy) {
  return tl::unexpected{model_failure{{kind, std::move(why)}, {}, remedy}};
}

tl::unexpected<model_failure> refused_with(std::string_view words) {
  return stopped(with_words("it refused to answer", words), fault::refused);
}

tl::unexpected<model_failure> filtered(std::string_view reason,
                                       std::string_view words) {
  return stopped(
      with_words(
          fmt::format("the server's content filter stopped the reply ({}){}",
                      excerpt(reason, 80), trim(words).empty() ? "" : " after"),
          words),
      fault::refused);
}

bool names_a_filter(std::string_view reason) {
  constexpr std::array signs{"filter",    "safety",  "recitation", "block",
                             "prohibit",  "spii",    "guardrail",  "sensitive",
                             "moderat",   "censor",  "policy",     "refus",
                             "copyright", "flagged", "violat",     "armor"};
  // Gemini flags a reply in a language that it does not support.
  return reason == "language" ||
         std::ranges::any_of(signs, [reason](const char* sign) {
           return reason.find(sign) != reason.npos;
         });
}

std::string arguments_in(const value& written) {
  return written.is_null() ? "" : to_text(written);
}

bool is_json_object(std::string_view text) {
  text = trim(text);
  // The parser would take a NUL for the end of the text.
  return text.starts_with('{') && text.ends_with('}') &&
         text.find('\0') == text.npos && value::accept(text);
}

} // namespace troupe::core
