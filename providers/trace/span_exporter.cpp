#include "providers/trace/span_exporter.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

/// Collectors commonly refuse a request of over 4 MiB.
constexpr std::size_t largest_span_batch = 2 * 1024 * 1024;
constexpr std::size_t largest_span_queue = 64 * 1024 * 1024;
constexpr std::size_t most_exports_at_once = 4;
constexpr int most_export_attempts = 4;

std::string gzipped(std::string bytes) {
  constexpr int gzip_window = 15 + 16;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, gzip_window, 8,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc{};
  std::string packed(::deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  ::deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  ::deflateEnd(&stream);
  return packed;
}

/// These are the failures after which OTLP lets a client try again.
bool export_may_be_retried(const io::http_outcome& outcome) {
  if (outcome.status == 0)
    return outcome.broken && outcome.broken->kind == fault::transient;
  return outcome.status == 429 ||
         (outcome.status >= 502 && outcome.status <= 504);
}

} // namespace

class span_exporter::reply_reader final : public io::http_receiver {
public:
  reply_reader(span_exporter& owner, batch sent)
      : owner_(owner), sent_(std::move(sent)) {}

  next receive(long, std::string_view bytes) override {
    reply_ += bytes;
    // A reply that trickles in must not keep its request alive.
    return reply_.size() > 64 * 1024 ? next::abandon : next::still_waiting;
  }

  void finish(io::http_outcome outcome) override {
    owner_.on_reply(std::move(sent_), outcome, reply_);
  }

private:
  span_exporter& owner_;
  batch sent_;
  std::string reply_;
};

span_exporter::span_exporter(const trace_settings& settings)
    : settings_(settings), http_(loop_, settings.network) {}

span_exporter::~span_exporter() {
  const std::lock_guard held{mutex_};
  is_closed_ = true;
}

void span_exporter::add(const otlp::span_place& place, otlp::moment end,
                        const otlp::span_fields& fields, bool is_last) {
  const std::lock_guard held{mutex_};
  if (!is_last &&
      (held_ >= settings_.queue_size || held_bytes_ >= largest_span_queue)) {
    ++outcome_.dropped;
    if (outcome_.why_dropped.empty())
      outcome_.why_dropped = "it did not keep up";
    return;
  }
  auto& spans = *open_.spans;
  const auto size_before = spans.size();
  otlp::append_span(spans, settings_, place, end, fields);
  held_bytes_ += spans.size() - size_before;
  ++held_;
  if (++open_.count >= settings_.batch_size ||
      spans.size() >= largest_span_batch) {
    const auto size = spans.size();
    end_batch();
    open_.spans->reserve(size + size / 8);
  } else if (!std::exchange(has_a_timer_, true)) {
    loop_.after(settings_.batch_delay, [this] {
      const std::lock_guard held_again{mutex_};
      has_a_timer_ = false;
      end_batch();
    });
  }
}

void span_exporter::end_batch() {
  if (open_.count > 0)
    ready_.push_back(std::exchange(open_, {}));
  send_what_is_ready();
}

void span_exporter::send_what_is_ready() {
  while (!is_closed_ && (!is_backing_off_ || is_closing_) && !ready_.empty() &&
         in_flight_ < most_exports_at_once) {
    ++in_flight_;
    // Compressing is left to the I/O thread, since the caller is the journal's.
    loop_.post([this, next = std::move(ready_.front())] {
      auto request = request_for(next);
      const std::lock_guard held{mutex_};
      if (!is_closed_)
        http_.post(std::move(request),
                   std::make_shared<reply_reader>(*this, next));
    });
    ready_.pop_front();
  }
}

io::http_request span_exporter::request_for(const batch& next) const {
  io::http_request request{
      .url = settings_.url,
      .headers = settings_.headers,
      .body = otlp::request_head(settings_.resource, next.spans->size()),
      .idle_limit = settings_.request_limit};
  request.headers.emplace_back("Content-Type: application/x-protobuf");
  if (settings_.compresses) {
    request.headers.emplace_back("Content-Encoding: gzip");
    request.body = gzipped(request.body + *next.spans);
  } else {
    request.pieces.push_back(next.spans);
  }
  return request;
}

void span_exporter::on_reply(batch sent, const io::http_outcome& outcome,
                             std::string_view reply) {
  const std::lock_guard held{mutex_};
  if (is_closed_)
    return;
  --in_flight_;
  if (outcome.status >= 200 && outcome.status < 300) {
    forget(sent,
           std::min<std::uint64_t>(otlp::spans_rejected_in(reply), sent.count),
           "it rejected them");
  } else if (is_closing_ || ++sent.attempts >= most_export_attempts ||
             !export_may_be_retried(outcome)) {
    // The reply is not quoted, since it may repeat the request's headers.
    forget(sent, sent.count,
           outcome.status == 0 && outcome.broken
               ? outcome.broken->message
               : fmt::format("it answered with status {}", outcome.status));
  } else {
    using namespace std::chrono_literals;
    const auto delay = std::clamp<std::chrono::milliseconds>(
        outcome.retry_after.value_or(250ms * (1 << sent.attempts)), 1ms, 30s);
    ready_.push_front(std::move(sent));
    if (!std::exchange(is_backing_off_, true))
      loop_.after(delay, [this] {
        const std::lock_guard held_again{mutex_};
        is_backing_off_ = false;
        send_what_is_ready();
      });
  }
  send_what_is_ready();
}

void span_exporter::forget(const batch& ended, std::uint64_t dropped,
                           std::string why) {
  held_ -= ended.count;
  held_bytes_ -= ended.spans->size();
  outcome_.sent += ended.count - dropped;
  outcome_.dropped += dropped;
  if (dropped > 0)
    outcome_.why_dropped = std::move(why);
  if (held_ == 0)
    emptied_.notify_one();
}

trace_outcome span_exporter::close() {
  std::unique_lock held{mutex_};
  is_closing_ = true;
  end_batch();
  if (!emptied_.wait_for(held, settings_.last_wait,
                         [this] { return held_ == 0; })) {
    outcome_.dropped += held_;
    outcome_.why_dropped =
        fmt::format("it had not taken them {} ms after the run's end",
                    settings_.last_wait.count());
  }
  is_closed_ = true;
  if (outcome_.dropped > 0)
    outcome_.why_dropped = fmt::format("{}: {}", without_secrets(settings_.url),
                                       outcome_.why_dropped);
  return outcome_;
}

} // namespace troupe::core
