#include "providers/trace/otlp.hpp"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "providers/sandboxes/hosted/protobuf.hpp"

namespace troupe::core::otlp {
namespace {

using protozero::pbf_writer;

enum span_tag : std::uint8_t {
  trace_id_tag = 1,
  span_id_tag = 2,
  trace_state_tag = 3,
  parent_tag = 4,
  name_tag = 5,
  kind_tag = 6,
  start_tag = 7,
  end_tag = 8,
  attribute_tag = 9,
  event_tag = 11,
  status_tag = 15,
};

enum value_tag : std::uint8_t {
  text_tag = 1,
  flag_tag = 2,
  count_tag = 3,
  amount_tag = 4,
  list_tag = 5,
};

/// The size of a text or a message as a field, whose tag is under 16.
std::size_t as_a_field(std::size_t size) {
  return 1 + static_cast<std::size_t>(protozero::length_of_varint(size)) + size;
}

/// Starts a field whose content the caller appends. Knowing each size first
/// saves moving the content afterwards, which would be most of a span's cost.
void open_field(std::string& out, unsigned tag, std::size_t size) {
  out += static_cast<char>(tag << 3U | 2U);
  protozero::add_varint_to_buffer(&out, size);
}

void add_text(std::string& out, unsigned tag, std::string_view text) {
  open_field(out, tag, text.size());
  out += text;
}

/// Starts a KeyValue, whose AnyValue of this size the caller appends.
void open_pair(std::string& out, unsigned tag, std::string_view key,
               std::size_t size) {
  open_field(out, tag, as_a_field(key.size()) + as_a_field(size));
  add_text(out, 1, key);
  open_field(out, 2, size);
}

void add_text_pair(std::string& out, unsigned tag, std::string_view key,
                   std::string_view text) {
  open_pair(out, tag, key, as_a_field(text.size()));
  add_text(out, text_tag, text);
}

std::uint64_t unix_nanoseconds(moment when) {
  return static_cast<std::uint64_t>(
      std::chrono::nanoseconds{when.time_since_epoch()}.count());
}

} // namespace

span_fields& span_fields::name(std::string_view text, span_kind kind) {
  add_text(bytes_, name_tag, text);
  pbf_writer{bytes_}.add_enum(kind_tag, static_cast<std::int32_t>(kind));
  return *this;
}

span_fields& span_fields::attribute(std::string_view key,
                                    std::string_view text) {
  add_text_pair(bytes_, attribute_tag, key, text);
  return *this;
}

span_fields& span_fields::count(std::string_view key, std::uint64_t number) {
  open_pair(bytes_, attribute_tag, key,
            1 + static_cast<std::size_t>(protozero::length_of_varint(number)));
  pbf_writer{bytes_}.add_uint64(count_tag, number);
  return *this;
}

span_fields& span_fields::amount(std::string_view key, double number) {
  open_pair(bytes_, attribute_tag, key, 1 + sizeof number);
  pbf_writer{bytes_}.add_double(amount_tag, number);
  return *this;
}

span_fields& span_fields::flag(std::string_view key) {
  open_pair(bytes_, attribute_tag, key, 2);
  pbf_writer{bytes_}.add_bool(flag_tag, true);
  return *this;
}

span_fields& span_fields::list_of_one(std::string_view key,
                                      std::string_view text) {
  const auto member = as_a_field(text.size());
  open_pair(bytes_, attribute_tag, key, as_a_field(as_a_field(member)));
  open_field(bytes_, list_tag, as_a_field(member));
  open_field(bytes_, 1, member);
  add_text(bytes_, text_tag, text);
  return *this;
}

span_fields& span_fields::event(moment when, std::string_view name,
                                const span_fields& attributes) {
  std::string inner;
  pbf_writer{inner}.add_fixed64(1, unix_nanoseconds(when));
  add_text(inner, 2, name);
  for (protozero::pbf_reader each{attributes.bytes_}; each.next();)
    add_text(inner, 3, each.get_bytes());
  add_text(bytes_, event_tag, inner);
  return *this;
}

span_fields& span_fields::failure(std::string_view type,
                                  std::string_view message) {
  constexpr std::uint64_t error_code = 2;
  add_text(bytes_, status_tag,
           hosted::proto{}.text(2, message).number(3, error_code).bytes());
  return attribute("error.type", type);
}

span_fields& span_fields::add(const span_fields& more) {
  bytes_ += more.bytes_;
  return *this;
}

void append_span(std::string& spans, const trace_settings& trace,
                 const span_place& place, moment end,
                 const span_fields& fields) {
  constexpr std::size_t two_times = 2 * (1 + sizeof(std::uint64_t));
  const auto view = [](const auto& id) {
    return std::string_view{id.data(), id.size()};
  };
  const bool has_a_parent = place.parent != span_id{};
  open_field(spans, 2,
             as_a_field(trace.id.size()) +
                 as_a_field(place.id.size()) * (has_a_parent ? 2 : 1) +
                 (trace.state.empty() ? 0 : as_a_field(trace.state.size())) +
                 two_times + fields.bytes().size());
  add_text(spans, trace_id_tag, view(trace.id));
  add_text(spans, span_id_tag, view(place.id));
  if (!trace.state.empty())
    add_text(spans, trace_state_tag, trace.state);
  if (has_a_parent)
    add_text(spans, parent_tag, view(place.parent));
  pbf_writer times{spans};
  times.add_fixed64(start_tag, unix_nanoseconds(place.start));
  times.add_fixed64(end_tag, unix_nanoseconds(std::max(end, place.start)));
  spans += fields.bytes();
}

std::string request_head(const std::map<std::string, std::string>& resource,
                         std::size_t size_of_spans) {
  std::string attributes;
  for (const auto& [key, text] : resource)
    add_text_pair(attributes, 1, key, text);
  const auto scope = hosted::proto{}
                         .part(1, hosted::proto{}.text(1, "troupe"))
                         .text(3, "https://opentelemetry.io/schemas/1.41.0");
  const auto scope_spans = scope.bytes().size() + size_of_spans;
  std::string head;
  open_field(head, 1, as_a_field(attributes.size()) + as_a_field(scope_spans));
  add_text(head, 1, attributes);
  open_field(head, 2, scope_spans);
  return head += scope.bytes();
}

std::uint64_t spans_rejected_in(std::string_view reply) {
  return static_cast<std::uint64_t>(
      std::max<std::int64_t>(hosted::proto_fields{reply}.part(1).number(1), 0));
}

} // namespace troupe::core::otlp
