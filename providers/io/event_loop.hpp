#pragma once

#include <functional>
#include <thread>
#include <unordered_map>

#include <uv.h>

#include "messages/interfaces/executor.hpp"
#include "providers/io/mpsc_queue.hpp"

namespace troupe::core::io {

class timer;
class workers;

/// The I/O thread, which waits for every timer, pipe and socket. The loop knows
/// nothing of actors.
class event_loop final : public executor {
public:
  event_loop();

  /// Drops the timers of `after`, and waits for every other handle to close.
  /// That means waiting until every sandbox is released.
  ~event_loop() override;

  /// Runs `work` on the loop's thread, in the order of posting. Posting takes
  /// no lock, so an actor may call this.
  void post(std::function<void()> work);

  /// Runs `work` on a thread of its own, which the loop's destructor waits for.
  /// Unlike the work of `offload`, this work may block for as long as a sandbox
  /// lives.
  void run_apart(std::function<void()> work);

  /// Returns a token. The loop's destructor waits until every copy has gone.
  std::shared_ptr<void> hold_open();

  cancellation after(std::chrono::milliseconds delay,
                     std::function<void()> then) override;
  cancellation offload(std::function<void(std::stop_token)> work,
                       std::function<void()> done) override;
  std::chrono::steady_clock::time_point now() const override;

  /// Call this only on the loop's thread. The same holds for every use of
  /// `timer` and `watcher`.
  uv_loop_t* native() { return &native_; }

private:
  void run_posted();
  void end_if_unheld();

  uv_loop_t native_{};
  uv_async_t wake_{};
  mpsc_queue<std::function<void()>> posted_;
  std::atomic<std::uint64_t> last_timer_id_ = 0;
  std::unordered_map<std::uint64_t, std::unique_ptr<timer>> timers_;
  std::size_t holds_ = 0;
  bool is_closing_ = false;
  std::unique_ptr<workers> workers_;
  std::thread thread_;
};

namespace detail {

/// Owns a libuv handle. The memory is freed on a later turn of the loop, so a
/// callback may destroy its own handle.
template <class Native, class Callback>
class handle {
public:
  handle(const handle&) = delete;
  handle& operator=(const handle&) = delete;

protected:
  struct state {
    Native native{};
    Callback callback;
  };

  explicit handle(Callback callback)
      : state_(new state{.callback = std::move(callback)}) {
    state_->native.data = state_;
  }

  ~handle() {
    uv_close(
        reinterpret_cast<uv_handle_t*>(&state_->native),
        [](uv_handle_t* closed) { delete static_cast<state*>(closed->data); });
  }

  state* state_;
};

} // namespace detail

/// Calls a function once, on the loop's thread, after a delay.
class timer : detail::handle<uv_timer_t, std::function<void()>> {
public:
  timer(event_loop& owner, std::function<void()> on_time);

  /// Sets the timer, replacing any earlier setting.
  void start(std::chrono::milliseconds delay);
  void stop();
};

/// Reports when a descriptor is ready. Destroy the watcher before closing the
/// descriptor.
class watcher : detail::handle<uv_poll_t, std::function<void(int)>> {
public:
  /// `on_ready` gets the UV_READABLE and UV_WRITABLE bits. After an error on
  /// the descriptor, both bits are set.
  watcher(event_loop& owner, int file, std::function<void(int)> on_ready);

  void want(int events);

private:
  int wanted_ = 0;
};

} // namespace troupe::core::io
