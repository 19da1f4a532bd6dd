#include "providers/io/event_loop.hpp"

#include <system_error>

#include "providers/io/thread.hpp"
#include "providers/io/workers.hpp"

namespace troupe::core::io {
namespace {

void check(int status) {
  if (status != 0)
    throw std::system_error{-status, std::generic_category(),
                            "cannot start the I/O thread"};
}

} // namespace

event_loop::event_loop() : workers_(std::make_unique<workers>(*this)) {
  check(uv_loop_init(&native_));
  wake_.data = this;
  check(uv_async_init(&native_, &wake_, [](uv_async_t* woken) {
    static_cast<event_loop*>(woken->data)->run_posted();
  }));
  thread_ = quiet_thread([this] { uv_run(&native_, UV_RUN_DEFAULT); });
}

event_loop::~event_loop() {
  post([this] {
    timers_.clear();
    workers_->stop_growing();
    is_closing_ = true;
    end_if_unheld();
  });
  thread_.join();
  workers_->finish();
  // The handle is closed only now, because `post` may have been using it until
  // the workers ended.
  uv_close(reinterpret_cast<uv_handle_t*>(&wake_), nullptr);
  uv_run(&native_, UV_RUN_DEFAULT);
  uv_loop_close(&native_);
}

void event_loop::end_if_unheld() {
  auto* waiting = reinterpret_cast<uv_handle_t*>(&wake_);
  if (is_closing_ && holds_ == 0)
    uv_unref(waiting);
  else
    uv_ref(waiting);
}

std::shared_ptr<void> event_loop::hold_open() {
  post([this] {
    ++holds_;
    end_if_unheld();
  });
  return {nullptr, [this](void*) {
            post([this] {
              --holds_;
              end_if_unheld();
            });
          }};
}

void event_loop::run_posted() {
  posted_.drain([](auto& work) { work(); });
  workers_->wake();
}

void event_loop::post(std::function<void()> work) {
  if (posted_.push(std::move(work)))
    uv_async_send(&wake_);
}

cancellation event_loop::after(std::chrono::milliseconds delay,
                               std::function<void()> then) {
  const auto id = ++last_timer_id_;
  post([this, id, delay, then = std::move(then)] {
    auto& added = timers_[id] =
        std::make_unique<timer>(*this, [this, id, then] {
          timers_.erase(id);
          then();
        });
    added->start(delay);
  });
  return [this, id] { post([this, id] { timers_.erase(id); }); };
}

void event_loop::run_apart(std::function<void()> work) {
  struct worker {
    uv_async_t done{};
    std::thread thread;
  };
  post([this, work = std::move(work)]() mutable {
    auto* started = new worker;
    started->done.data = started;
    uv_async_init(&native_, &started->done, [](uv_async_t* done) {
      if (auto& thread = static_cast<worker*>(done->data)->thread;
          thread.joinable())
        thread.join();
      uv_close(reinterpret_cast<uv_handle_t*>(done), [](uv_handle_t* closed) {
        delete static_cast<worker*>(closed->data);
      });
    });
    try {
      started->thread = std::thread{[started, work] {
        work();
        uv_async_send(&started->done);
      }};
    } catch (const std::system_error&) {
      // The system allows no more threads until some have ended.
      uv_async_send(&started->done);
      after(std::chrono::milliseconds{50}, [this, work] { run_apart(work); });
    }
  });
}

cancellation event_loop::offload(std::function<void(std::stop_token)> work,
                                 std::function<void()> done) {
  auto job = std::make_shared<workers::job>(std::move(work), std::move(done));
  post([this, job] { workers_->add(job); });
  return [this, weak = std::weak_ptr{job}] {
    // The stop is requested on a worker, since the work may have its own
    // callbacks on the token.
    if (const auto running = weak.lock(); running && running->take_done())
      offload([stop = running->stop](
                  const std::stop_token&) mutable { stop.request_stop(); },
              [] {});
  };
}

std::chrono::steady_clock::time_point event_loop::now() const {
  return std::chrono::steady_clock::now();
}

timer::timer(event_loop& owner, std::function<void()> on_time)
    : handle(std::move(on_time)) {
  uv_timer_init(owner.native(), &state_->native);
}

void timer::start(std::chrono::milliseconds delay) {
  // libuv counts from the start of this turn of the loop, which may be long
  // ago.
  uv_update_time(state_->native.loop);
  uv_timer_start(
      &state_->native,
      [](uv_timer_t* due) { static_cast<state*>(due->data)->callback(); },
      static_cast<std::uint64_t>(std::max<std::int64_t>(delay.count(), 0)), 0);
}

void timer::stop() {
  uv_timer_stop(&state_->native);
}

watcher::watcher(event_loop& owner, int file, std::function<void(int)> on_ready)
    : handle(std::move(on_ready)) {
  uv_poll_init(owner.native(), &state_->native, file);
}

void watcher::want(int events) {
  // libuv stops a watcher by itself after an error.
  const bool active =
      uv_is_active(reinterpret_cast<uv_handle_t*>(&state_->native)) != 0;
  if (events == (active ? wanted_ : 0))
    return;
  wanted_ = events;
  uv_poll_start(
      &state_->native, events, [](uv_poll_t* ready, int status, int happened) {
        static_cast<state*>(ready->data)
            ->callback(status < 0 ? UV_READABLE | UV_WRITABLE : happened);
      });
}

} // namespace troupe::core::io
