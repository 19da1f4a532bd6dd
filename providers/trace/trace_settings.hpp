#pragma once

// What the OTEL_* variables and TRACEPARENT ask of a trace.

#include <array>
#include <chrono>
#include <cstdint>

#include "providers/io/environment.hpp"

namespace troupe::core {

using trace_id = std::array<char, 16>;
using span_id = std::array<char, 8>; ///< All zeros means no span.

struct trace_settings {
  trace_id id{};
  span_id parent{};  ///< The span of whatever started troupe.
  std::string state; ///< TRACESTATE, which is passed on unread.
  std::map<std::string, std::string> resource;
  bool captures_content = false;
  std::size_t longest_content = 8192;

  std::string url;
  std::vector<std::string> headers; ///< Each is `Name: value`.
  bool compresses = false;
  /// This names the proxies and the authorities.
  environment network = environment{};
  std::chrono::milliseconds request_limit{10'000};
  std::chrono::milliseconds batch_delay{5000};
  /// How long a run that has ended waits for its last spans to be taken.
  std::chrono::milliseconds last_wait{1000};
  /// These two are above OpenTelemetry's defaults, since a wide run makes
  /// thousands of spans in the time of one request.
  std::size_t batch_size = 4096;
  std::size_t queue_size = 131'072;
};

/// Returns nothing if tracing is switched off, or the sampler passes this run
/// over. A setting that makes no sense is left at its default, with a warning.
std::optional<trace_settings>
read_trace_settings(const environment& host,
                    std::vector<std::string>& warnings);

} // namespace troupe::core
