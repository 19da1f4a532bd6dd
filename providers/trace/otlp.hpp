#pragma once

// OTLP's messages, by the field numbers of opentelemetry-proto 1.x. Every text
// must be UTF-8, or a collector refuses the whole request.

#include <string_view>

#include "providers/trace/trace_settings.hpp"

namespace troupe::core::otlp {

using moment = std::chrono::system_clock::time_point;

enum class span_kind : std::uint8_t { internal = 1, client = 3 };

/// Some of the fields of a span. Protobuf takes fields in any order, so those
/// that many spans share can be encoded once.
class span_fields {
public:
  span_fields& name(std::string_view text,
                    span_kind kind = span_kind::internal);
  span_fields& attribute(std::string_view key, std::string_view text);
  span_fields& count(std::string_view key, std::uint64_t number);
  span_fields& amount(std::string_view key, double number);
  span_fields& flag(std::string_view key);
  span_fields& list_of_one(std::string_view key, std::string_view text);
  /// Adds an event. `attributes` must hold nothing but attributes.
  span_fields& event(moment when, std::string_view name,
                     const span_fields& attributes);
  /// Sets the status to an error, and the attribute `error.type`.
  span_fields& failure(std::string_view type, std::string_view message);
  span_fields& add(const span_fields& more);

  void clear() { bytes_.clear(); }
  const std::string& bytes() const { return bytes_; }

private:
  std::string bytes_;
};

struct span_place {
  span_id id{};
  span_id parent{};
  moment start;
};

/// Appends one span to a list of them.
void append_span(std::string& spans, const trace_settings& trace,
                 const span_place& place, moment end,
                 const span_fields& fields);

/// Returns the start of a request, which a list of spans of this size
/// completes.
std::string request_head(const std::map<std::string, std::string>& resource,
                         std::size_t size_of_spans);

/// Returns how many spans a collector's reply says that it did not take.
std::uint64_t spans_rejected_in(std::string_view reply);

} // namespace troupe::core::otlp
