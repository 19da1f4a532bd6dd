#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "messages/values/event.hpp"
#include "providers/io/http.hpp"
#include "providers/trace/otlp.hpp"

namespace troupe::core {

/// Sends spans to a collector in batches. It has an I/O thread of its own, so a
/// collector cannot hold up the run's requests. Its queue is bounded, and what
/// does not fit is dropped and counted.
class span_exporter {
public:
  /// `settings` must outlive the exporter.
  explicit span_exporter(const trace_settings& settings);
  ~span_exporter();

  /// Never waits for the collector. The last span, which is the root of all the
  /// others, is taken even if the queue is full.
  void add(const otlp::span_place& place, otlp::moment end,
           const otlp::span_fields& fields, bool is_last = false);

  /// Sends what is left, and waits for the collector at most `last_wait`.
  trace_outcome close();

private:
  struct batch {
    std::shared_ptr<std::string> spans = std::make_shared<std::string>();
    std::size_t count = 0;
    int attempts = 0;
  };
  class reply_reader;

  // The caller of each of these holds the mutex.
  void end_batch();
  void send_what_is_ready();
  void forget(const batch& ended, std::uint64_t dropped, std::string why);

  io::http_request request_for(const batch& next) const;
  void on_reply(batch sent, const io::http_outcome& outcome,
                std::string_view reply);

  const trace_settings& settings_;
  std::mutex mutex_;
  std::condition_variable emptied_;
  batch open_;
  std::deque<batch> ready_;
  std::size_t in_flight_ = 0;
  /// The spans that are neither sent nor dropped, and their size.
  std::size_t held_ = 0;
  std::size_t held_bytes_ = 0;
  bool has_a_timer_ = false;
  bool is_backing_off_ = false;
  bool is_closing_ = false;
  bool is_closed_ = false;
  trace_outcome outcome_;
  // These two come last, since the I/O thread uses the others until it ends.
  io::event_loop loop_;
  io::http_client http_;
};

} // namespace troupe::core
