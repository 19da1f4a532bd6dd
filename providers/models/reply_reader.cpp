#include "providers/models/reply_reader.hpp"

#include <set>

#include <fmt/format.h>

#include "messages/text/text.hpp"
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

bool holds_error(const value& event) {
  const auto& said = field(event, "error");
  return (said.is_object() && !said.empty()) ||
         !text_field(event, "error").empty() ||
         text_field(event, "object") == "error";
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
  if (!is_recognised_)
    start_ += bytes.substr(0, longest_quote - start_.size());
  const auto kept_before = kept_;
  if (form_ == form::whole)
    whole_ += bytes;
  else
    events_.feed(bytes);
  if (std::max(whole_.size(), events_.held()) > largest_reply)
    give_up(too_large(largest_reply));
  return form_ == form::whole
             ? !trim(bytes).empty()
             : kept_ > kept_before || events_.held() > largest_ping;
}

void reply_reader::take_data(std::string_view data) {
  data = trim(data);
  if (ended_ || failure_ || data.empty())
    return;
  if (data == last_data)
    return end();
  if (const auto event = parse_json(data))
    take_event(*event);
  else if (events_.name() == "error")
    give_up(read_error(0, value(data)));
  else if (events_.name() != "ping" && data != "ping" && data != "keep-alive")
    give_up({{fault::transient, "the reply was not valid JSON"}});
}

void reply_reader::take_event(const value& event) {
  if (ended_ || failure_)
    return;
  auto type = text_field(event, "type");
  if (type.empty())
    type = events_.name();
  if (type == "error" || events_.name() == "error" || holds_error(event))
    return give_up(read_error(0, event));
  is_recognised_ = take(type, event) || is_recognised_;
  if (kept_ > largest_reply)
    give_up(too_large(largest_reply));
}

/// A reply that is not a stream is one object, a list of events, or an event on
/// each line.
void reply_reader::take_whole() {
  if (const auto all = parse_json(whole_); !all) {
    for (const auto line : nonblank_lines(whole_))
      take_data(line);
  } else if (all->is_array()) {
    for (const auto& event : *all)
      take_event(event);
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
  return reply ? with_whole_calls(std::move(*reply)) : reply;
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
      call.id = fmt::format("troupe_{}_{}", asked_.messages.size(), number++);
      // A shortened conversation may have had this length before, and so this
      // id.
      for (const auto& earlier : asked_.messages)
        if (earlier.answers == call.id)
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

value reply_reader::keep(const value& part) {
  count(weight_of(part));
  return kept_ > largest_reply ? value::object() : part;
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

std::uint64_t count_in(const value& object, std::string_view name,
                       std::uint64_t otherwise) {
  const auto& written = field(object, name);
  const auto number = written.is_number()
                          ? written.get<double>()
                          : to_number(text_field(object, name)).value_or(-1);
  return number >= 0 && number < 1e15 ? static_cast<std::uint64_t>(number)
                                      : otherwise;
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
