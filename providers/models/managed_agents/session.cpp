#include "providers/models/managed_agents/session.hpp"

namespace troupe::core::anthropic {
namespace {

constexpr std::size_t largest_event = 64 * 1024 * 1024;
constexpr std::size_t largest_refusal = 64 * 1024;

/// The service usually goes idle after a turn's last call, but need not.
constexpr std::chrono::milliseconds time_for_more_calls{500};

/// A stream that has lasted this long counts as healthy, even if it carried no
/// event.
constexpr std::chrono::seconds healthy_stream{1};

} // namespace

/// Passes one stream from the I/O thread to its session.
class session::listener final : public io::http_receiver {
public:
  listener(std::weak_ptr<session> owner, std::uint64_t number)
      : owner_(std::move(owner)), number_(number) {}

  void header(std::string_view name, std::string_view text) override {
    if (name == "content-type" && text.starts_with("text/event-stream") &&
        !std::exchange(is_open_, true))
      pass(stream_update::opened{});
  }

  next receive(long status, std::string_view bytes) override {
    if (is_open_ && status == 200)
      pass(std::string{bytes});
    else
      refusal_ += bytes;
    return refusal_.size() > largest_refusal ? next::abandon : next::more;
  }

  void finish(io::http_outcome end) override {
    if (end.status >= 300)
      pass(hosted::error_in({end.status, {}, refusal_, end.retry_after}));
    else
      pass(hosted::api_error{hosted::api_error_kind::unsure,
                             end.broken ? end.broken->message
                                        : "the stream of events ended"});
  }

private:
  void pass(decltype(stream_update::what) what) {
    if (const auto owner = owner_.lock())
      owner->inbox_.push(stream_update{number_, std::move(what)});
  }

  std::weak_ptr<session> owner_;
  std::uint64_t number_;
  bool is_open_ = false;
  std::string refusal_;
};

void session::end() {
  ending_.request_stop();
  inbox_.push(ended{});
}

bool session::run(std::string label) {
  label_ = std::move(label);
  while (!ending_.stop_requested()) {
    auto next = inbox_.take();
    std::visit([this](auto& each) { take(each); }, next);
    auto progress = advance();
    // If no turn is open to fail, the next turn starts afresh and reports the
    // error.
    if (!progress) {
      drop_stream();
      backoff_.reset();
    }
    if (turn_ && !progress && !log_.breakage())
      answer(log_.failure(setup_.service->explain(progress.error())));
    else if (turn_)
      end_turn_if_over();
    else if (log_.breakage() && setup_.on_break)
      std::exchange(setup_.on_break, nullptr)({.message = *log_.breakage()});
  }
  drop_stream();
  // The turn and `on_break` may hold an actor, and the session may be destroyed
  // on any thread, so both are released here.
  turn_.reset();
  setup_.on_break = nullptr;
  return (id_.empty() || setup_.service->remove(id_)) && !may_exist_;
}

void session::take(turn& next) {
  if (messages_known_ == 0)
    log_.queue_message(first_message(next.asked, next.terms.own.has_value()));
  else
    next.asked.any_message(
        [this](const chat_message& added) {
          if (added.from == speaker::tool)
            log_.answer(added);
          else if (added.from == speaker::user)
            log_.queue_message(added.content);
          return false;
        },
        messages_known_);
  messages_known_ = next.asked.message_count;
  idle_limit_ = next.terms.idle_limit;
  turn_ = std::move(next);
  ++turns_;
  awaits_more_calls_ = hurry_ = false;
}

void session::take(stream_update& update) {
  if (update.stream != streams_ || !close_stream_)
    return;
  if (const auto* why = std::get_if<hosted::api_error>(&update.what)) {
    stream_error_ = *why;
  } else if (const auto* bytes = std::get_if<std::string>(&update.what);
             bytes != nullptr && reader_) {
    reader_->feed(*bytes);
    if (reader_->held() > largest_event)
      stream_error_ = {hosted::api_error_kind::refused, "an event has no end"};
  } else {
    open_since_ = clock_.now();
    reader_.emplace([this](std::string_view data) {
      const auto event = parse_json(data).value_or(value{});
      if (text_field(event, "type") == "error")
        stream_error_ = {
            hosted::api_error_kind::unsure,
            std::string{text_field(field(event, "error"), "message")}};
      take_event(event);
    });
  }
}

void session::take_event(const value& event) {
  if (log_.take(event))
    backoff_.reset();
}

outcome<void> session::advance() {
  auto& service = *setup_.service;
  const auto stop = ending_.get_token();
  if (log_.breakage() || stop.stop_requested() || (!turn_ && !close_stream_))
    return {};
  if (id_.empty()) {
    // After a failure here the model gate asks again, and `may_exist_` keeps
    // the retry from making a second session.
    const auto made = service.create(
        persona(turn_->asked, turn_->terms.model_name, turn_->terms.own),
        label_, setup_.number, may_exist_, stop);
    if (!made)
      return hosted::api_failure(made.error());
    id_ = *made;
  }
  if (const auto why = std::exchange(stream_error_, std::nullopt)) {
    if (open_since_ && clock_.now() - *open_since_ >= healthy_stream)
      backoff_.reset();
    drop_stream();
    if (!may_try_again(*why))
      return hosted::api_failure(*why);
  }
  // A stream does not repeat past events, so nothing is sent until it is open.
  if (!close_stream_)
    close_stream_ = service.open_stream(
        id_, idle_limit_,
        std::make_shared<listener>(weak_from_this(), ++streams_), stop);
  return open_since_ ? send_what_is_new() : outcome<void>{};
}

outcome<void> session::send_what_is_new() {
  const auto stop = ending_.get_token();
  for (;;) {
    if (may_have_missed_events_)
      if (auto read = setup_.service->read_history(
              id_, [this](const value& event) { take_event(event); }, stop);
          !read)
        return read;
    may_have_missed_events_ = false;
    const auto events = log_.unsent();
    if (events.empty() || !turn_ || log_.breakage())
      return {};
    auto sent = setup_.service->send(id_, events, stop);
    if (sent) {
      log_.mark_sent(events);
      return sent;
    }
    may_have_missed_events_ =
        !hosted::met(sent, hosted::api_error_kind::throttled);
    if (!may_try_again(sent.error()))
      return sent;
  }
}

void session::end_turn_if_over() {
  if (auto reply = log_.end_of_turn(hurry_))
    return answer(std::move(*reply));
  if (log_.has_calls_ready() && !std::exchange(awaits_more_calls_, true))
    clock_.after(time_for_more_calls,
                 [self = weak_from_this(), due = calls_overdue{turns_}] {
                   if (const auto alive = self.lock())
                     alive->inbox_.push(due);
                 });
}

void session::answer(model_result reply) {
  // The step is told of a broken session only once, together with the usage
  // that it has paid for.
  if (log_.breakage())
    setup_.on_break = nullptr;
  const auto done = std::move(turn_->done);
  turn_.reset();
  done(std::move(reply));
}

void session::drop_stream() {
  if (const auto close = std::exchange(close_stream_, nullptr)) {
    close();
    may_have_missed_events_ = true;
  }
  open_since_.reset();
  reader_.reset();
  stream_error_.reset();
}

bool session::may_try_again(const hosted::api_error& why) {
  if (!backoff_)
    backoff_.emplace(setup_.service->new_backoff(ending_.get_token()));
  return backoff_->allows_another(why);
}

} // namespace troupe::core::anthropic
